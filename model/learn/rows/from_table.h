/* Datasets from tables. */
#pragma once

#include "model/learn/dataset.h"
#include "model/learn/rows/predicate.h"
#include "model/table/table.h"

struct dataset_spec {
	const char *label;     /* the column of classes, joined by + where several hold; or */
	struct predicate *slo; /* the violating condition, whose percentiles get resolved */
	const char *group;     /* optional column */
	const char *ignore;    /* optional columns, separated by commas */
	size_t window;	       /* if above 1, add each column's trailing mean and deviation */
	size_t horizon;	       /* label each row with the state this many rows later */
	bool keep_unlabelled;  /* one row for each of the table's; excludes `horizon` */
};

/*
 * The features are the numeric columns that the spec does not name, other than times and those
 * called `label` and `format`. `origins`, if not NULL, holds table->rows entries and receives the
 * table's row for each row of the result.
 */
struct dataset *dataset__from_table(const struct table *table, const struct dataset_spec *spec,
				    size_t *origins);

/*
 * The named features, windows included, for every row in the table's own order and without labels:
 * what a trained model predicts from. A feature that the table lacks is all missing, and is
 * counted in `absent`. `group` is optional, and is passed over if the table lacks it.
 */
struct dataset *dataset__for_features(const struct table *table, const char *const *names,
				      size_t count, const char *group, size_t *absent);

/* The column that a feature is, or is a window over; NULL if the table lacks it. */
const struct column *feature_column(const struct table *table, const char *name);
