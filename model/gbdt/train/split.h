/* Choosing the best split of one node from the histogram of one input. */
#pragma once

#include "model/gbdt/train/bins.h"

/*
 * A row's derivatives in fixed point, or the sum of many rows'. Integer sums are exact, so one
 * child's histogram is its parent's less its sibling's, and no order of adding changes a model.
 */
typedef int32_t moments __attribute__((vector_size(16)));
enum {
	GRADIENT,
	HESSIAN,
	ROWS
};

struct histogram {
	moments bins[BIN_MISSING + 1];
	moments stagger[4]; /* histograms exactly 4 KiB apart would compete for cache sets */
};

/* What is the same for every node of a tree. */
struct split_rules {
	const struct gbdt_options *options;
	double gradient_unit;
	double hessian_unit;
};

struct node_state {
	moments sum;
	double lower, upper; /* monotone splits above it keep its leaves within these */
};

struct split {
	double gain; /* 0 if there is none */
	float threshold;
	unsigned first_right_bin;
	bool missing_left;
	struct node_state left, right;
};

/* The Newton step for a node's rows, before the learning rate. */
double node_state__step(const struct node_state *node, const struct split_rules *rules);

struct split split__best(const struct histogram *histogram, const struct input_bins *bins,
			 enum gbdt_use use, const struct node_state *node,
			 const struct split_rules *rules);
