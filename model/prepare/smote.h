/* SMOTE: new rows on the lines between a type's rows and their nearest neighbours. */
#pragma once

#include "model/prepare/types.h"

/* The point `share` of the way from `row` to `neighbour`. A real row has a share of 0. */
struct blend {
	size_t row, neighbour;
	float share;
	bool synthetic;
};

/* Plan `count` new rows of `type`, whose rows are in random order. */
int smote_plan(const struct dataset *dataset, const struct type *type, uint64_t *random,
	       struct blend *blends, size_t count);
