/* Greedy selection of metrics under cross-validation, and the tree over a set of them. */
#pragma once

#include "model/tan/statistics.h"

/* What the user fixed, by feature. */
struct tan_constraints {
	size_t max_metrics;
	size_t forced[TAN_MAX_METRICS];	    /* parents before their children */
	int forced_parent[TAN_MAX_METRICS]; /* an index into `forced`, or TAN_NONE */
	size_t forced_count;
	bool *excluded; /* banned or forced: not a candidate */
};

struct tan_candidate {
	struct tan_column column;
	/* With each chosen metric in turn, by the fold that is held out. */
	struct tan_link *links;
	size_t linked; /* how many of the chosen those cover */
};

/* A set of metrics. Parents are fixed only among the first, which were forced. */
struct tan_members {
	size_t count;
	struct tan_candidate *list[TAN_MAX_METRICS];
	const struct tan_constraints *constraints;
	const struct tan_layout *layout;
};

/* One metric's place in a tree, in standardised units. */
struct tan_node {
	int member;
	int parent; /* an earlier node, or TAN_NONE */
	struct {
		double intercept, slope, variance;
	} given[TAN_STATES];
};

struct tan_merit {
	double accuracy; /* balanced, over the held-out folds */
	double smoothed; /* the same with near misses in part, which separates close candidates */
};

/* The maximum spanning tree over the members, fitted without one fold; parents come first. */
void tan_members__fit(const struct tan_members *members, unsigned int held_out,
		      struct tan_node *nodes);

struct tan_merit tan_members__assess(const struct tan_members *members);

/* Fill in `tan`'s metrics and selection_accuracy, and rate the result against other selections. */
int tan_select(struct tan *tan, const struct dataset *dataset, const struct tan_layout *layout,
	       const struct tan_constraints *constraints, bool logarithmic,
	       const struct tan_opts *opts, double *rating);
