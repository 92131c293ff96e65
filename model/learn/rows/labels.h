/* A table's labels as classes. */
#pragma once

#include "model/learn/dataset.h"
#include "model/learn/rows/predicate.h"

/*
 * Give `dataset` the classes that the column names, the normal one first and the rest in
 * alphabetical order, and fill `labels` for each of the table's rows.
 */
int labels_from_column(struct dataset *dataset, const struct table *table,
		       const struct column *column, label_set *labels);

/* The same for the two states of a service level. */
int labels_from_predicate(struct dataset *dataset, const struct table *table, struct predicate *slo,
			  label_set *labels);

/*
 * Leave the two states that a TAN tells apart: the normal class, and all the others. Of just two
 * classes, neither of which has a normal name, the commoner is taken as normal.
 */
int dataset__reduce_to_states(struct dataset *dataset);
