/* Dividing rows for cross-validation. Neighbouring rows are near-copies, so chance flatters. */
#pragma once

#include "model/learn/dataset.h"

#define FOLDS_MAX 100

enum fold_method {
	FOLD_DEFAULT,	  /* by group if there are several, else by blocks */
	FOLD_GROUPS,	  /* whole groups, largest first, to the emptiest fold */
	FOLD_BLOCKS,	  /* one contiguous block of time each */
	FOLD_INTERLEAVED, /* shorter blocks of time, dealt in turn */
	FOLD_RANDOM,	  /* single rows, with each class spread evenly */
};

struct fold_opts {
	enum fold_method method;
	unsigned int count; /* 0 for 5 */
	uint64_t seed;	    /* FOLD_RANDOM only */
};

struct folds {
	enum fold_method method; /* never FOLD_DEFAULT */
	unsigned int count;	 /* fewer than asked for if groups are fewer */
	uint8_t of_row[];
};

/* Release the result with free(). */
struct folds *folds__deal(const struct dataset *dataset, const struct fold_opts *opts);

/* A copy of the rows in one fold if `held_out`, else of all the others. */
struct dataset *folds__select(const struct folds *folds, const struct dataset *dataset,
			      unsigned int fold, bool held_out);

const char *fold_method__name(enum fold_method method);
