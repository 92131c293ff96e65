/* Tree-augmented naive Bayes: whether a service level is violated, and which metrics say so. */
#pragma once

#include <stdio.h>

#include "model/learn/validate/cross_validate.h"
#include "model/tan/scorer.h"
#include "util/json.h"

enum tan_state {
	TAN_COMPLIANT,
	TAN_VIOLATING,
	TAN_STATES,
};

struct tan_metric {
	char *name;
	int parent;	  /* an earlier metric, or TAN_NONE */
	float low, high;  /* the range seen in training */
	double log_scale; /* x becomes sign(x) * log(1 + |x| / log_scale); 0 leaves it alone */
	struct {
		double intercept, slope, variance;
	} given[TAN_STATES];
};

struct tan {
	char *state_names[TAN_STATES];
	double prior; /* of a violation */
	/* Over the folds that chose the metrics, so on the high side; see tan__validate(). */
	double selection_accuracy;
	size_t metric_count;
	struct tan_metric metrics[TAN_MAX_METRICS];
};

static inline float tan_transform(float value, float log_gain)
{
	return tan_transform_lanes((tan_lanes){ value }, (tan_lanes){ log_gain })[0];
}

enum tan_transform {
	TAN_TRANSFORM_AUTO, /* whichever cross-validates better */
	TAN_TRANSFORM_NONE,
	TAN_TRANSFORM_LOG,
};

struct tan_edge {
	const char *parent, *child;
};

/* Zero is the default for each. */
struct tan_opts {
	size_t max_metrics; /* 8, or the forced metrics if they are more */
	const char *const *forced;
	size_t forced_count;
	const char *const *banned;
	size_t banned_count;
	const struct tan_edge *edges; /* their metrics are forced too */
	size_t edge_count;
	double prior; /* 0.5 */
	enum tan_transform transform;
	/* Where the log starts to bend, in the metrics' units; by default from each one's values.
	 */
	double log_scale;
	/* Added to each state's variance: this share of the metric's own over both states... */
	double variance_floor;
	/* ...and the square of this, in transformed units (under the log, 0.7 is a factor of 2). */
	double min_deviation;
	struct fold_opts folds; /* for selection; 10 by default */
	unsigned int threads;	/* every CPU; the model does not depend on it */
	const struct progress *progress;
};

/*
 * Select metrics and fit them. A row is violating if its label is not the normal class (class 0 if
 * there is none); rows without a label are passed over.
 */
struct tan *tan__train(const struct dataset *dataset, const struct tan_opts *opts);
void tan__free(struct tan *tan);

/*
 * Make the flat form for rows whose features have these names, in any letter case. Step i is
 * metric i. Returns how many metrics are not among the names; they count as missing.
 */
size_t tan__lower(const struct tan *tan, const char *const *names, size_t count,
		  struct tan_scorer *scorer);

/* LABEL_COMPLIANT or LABEL_VIOLATING for each row. */
void tan__predict(const struct tan *tan, const struct dataset *dataset, label_set *predicted);

/* For cross_validate(), on a dataset of the two states. Selection is repeated in every fold. */
struct learner tan_learner(const struct tan_opts *opts);

/* The balanced accuracy of that learner on rows that it did not see. */
int tan__validate(const struct dataset *dataset, const struct tan_opts *opts,
		  const struct fold_opts *folds, double *balanced_accuracy);

/* Dump it with 17 digits (Jansson's default), and it reads back exactly. */
json_t *tan__to_json(const struct tan *tan);
struct tan *tan__from_json(const json_t *json);

/* Write `const struct tan_scorer NAME = {...};`, which needs the text of scorer.h before it. */
void tan_scorer__emit(const struct tan_scorer *scorer, FILE *out, const char *name);

#define TAN_MAX_RANGES 2

struct tan_range {
	double low, high; /* infinite at an open end */
};

/* The values of one metric that, taken alone, point to a violation. Returns how many ranges. */
size_t tan__violating_ranges(const struct tan *tan, size_t metric,
			     struct tan_range ranges[TAN_MAX_RANGES]);
