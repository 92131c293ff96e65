/*
 * The training rows under one transform, and their sufficient statistics. Sums are taken once per
 * fold and state; the model for any held-out fold then comes from subtraction, not from the rows.
 */
#pragma once

#include "model/tan/tan.h"

#define TAN_PADDING SIZE_MAX

/* The rows of one fold and state. Each run starts at a multiple of TAN_LANES. */
struct tan_run {
	size_t start, count;
};

/* The order in which the labelled rows are kept. */
struct tan_layout {
	unsigned int folds; /* as a fold's index, this stands for "nothing held out" */
	struct tan_run runs[FOLDS_MAX][TAN_STATES];
	size_t support[TAN_STATES];
	size_t length; /* with padding */
	size_t *rows;  /* the dataset's row at each place, or TAN_PADDING */
};

struct tan_marginal {
	double mean, variance;
};

struct tan_column {
	float *values; /* transformed, less `centre`, over `spread` */
	float low, high;
	double log_scale, centre, spread;
	double floor; /* added to each variance */
	bool has_gaps;
	struct tan_marginal (*without)[TAN_STATES]; /* by the fold that is held out */
};

/* What two metrics share. */
struct tan_link {
	double correlation[TAN_STATES];
	double information; /* mutual, given the state */
};

/* Fails, with the reason, unless there are enough rows of both states. */
int tan_layout__init(struct tan_layout *layout, const struct dataset *dataset,
		     const struct fold_opts *opts);
void tan_layout__release(struct tan_layout *layout);

/* Fill a column whose two arrays the caller has provided. */
void tan_column__fill(struct tan_column *column, const struct tan_layout *layout, const float *raw,
		      bool logarithmic, const struct tan_opts *opts);

/* Fill `links`, by the fold that is held out. */
void tan_column__link(const struct tan_column *a, const struct tan_column *b,
		      const struct tan_layout *layout, struct tan_link *links);
