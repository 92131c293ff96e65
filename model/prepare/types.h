/* The labelled rows of a dataset, gathered by their set of labels. */
#pragma once

#include "model/learn/dataset.h"

struct type {
	size_t *rows;
	size_t count;
};

struct types {
	struct type *each;
	size_t count;
	size_t *rows; /* every type's, end to end */
	size_t row_count;
};

/* Release `types` whether or not this succeeds. */
int types__gather(struct types *types, const struct dataset *dataset);
void types__release(struct types *types);
