/*
 * The published preparation of training rows: drop, fill, balance. A row's type is its whole set
 * of labels. All of it uses the labels, so it must see training rows only.
 */
#pragma once

#include "model/learn/dataset.h"

#define PREPARE_MAX_MISSING_SHARE 0.26
#define BALANCER_MAX_COMBINATIONS 32

enum fill_method {
	FILL_MEAN,
	FILL_MEDIAN,
};

/*
 * A copy without the rows that have no label or lack more than `max_missing_share` of their
 * features. Features that no row has are not counted. It is an error if no row is left.
 * `origins`, if not NULL, holds dataset->rows entries and receives each kept row's old index.
 */
struct dataset *prepare_drop(const struct dataset *dataset, double max_missing_share,
			     size_t *origins);

/* Fill each gap from the rows of the same type or, if none of them has the feature, from all. */
int prepare_fill(struct dataset *dataset, enum fill_method method);

/*
 * The type of median size is the pivot. Each larger type is cut into disjoint subsets of that size,
 * and each smaller one is grown to it with SMOTE. `dataset` must outlive the balancer.
 */
struct balancer;

struct balancer *balancer__new(const struct dataset *dataset, uint64_t seed);
void balancer__free(struct balancer *balancer);

/* How many ways there are to take one subset of each type, up to BALANCER_MAX_COMBINATIONS. */
size_t balancer__combinations(const struct balancer *balancer);

/* The rows in each combination. */
size_t balancer__rows(const struct balancer *balancer);

struct row_origin {
	size_t row;	/* of the balancer's dataset */
	bool synthetic; /* made from that row and one of its neighbours */
};

/*
 * One combination, in which every type has equally many rows. `origins` is NULL or holds
 * balancer__rows() entries. May be called from several threads at once.
 */
struct dataset *balancer__dataset(const struct balancer *balancer, size_t combination,
				  struct row_origin *origins);
