/* Histogram gradient boosting. The same data and options give the same model on any thread count.
 */
#pragma once

#include "model/gbdt/gbdt.h"
#include "model/learn/parallel.h"

#define GBDT_MAX_DEPTH 12
#define GBDT_MAX_ROUNDS 10000
#define GBDT_MAX_ROWS 100000000
#define GBDT_TARGET_UNKNOWN (-1)

/* What a head may do with an input. */
enum gbdt_use {
	GBDT_UNUSED,
	GBDT_FREE,
	GBDT_RISING,  /* a larger value never lowers the head's log odds */
	GBDT_FALLING, /* a larger value never raises them */
};

struct gbdt_head {
	const char *name;
	/* For each row 1, 0, or GBDT_TARGET_UNKNOWN to leave it out of this head (logistic only).
	 */
	const int8_t *targets;
	const enum gbdt_use *uses; /* optional, for each input; otherwise all are free */
	const float *weights;	   /* optional, for each row; multiplies the data's weights */
};

struct gbdt_data {
	size_t row_count;
	size_t input_count;
	size_t head_count;
	const char *const *input_names;
	const float *values; /* values[row * input_count + input], NaN where missing */
	bool by_column;	     /* they are values[input * row_count + row] instead, as in a dataset */
	const struct gbdt_head *heads;
	const float *weights; /* optional, for each row; a row of weight 0 is never looked at */
	const bool *held_out; /* optional, for each row: it only decides when to stop early */
};

static inline float gbdt_data__value(const struct gbdt_data *data, size_t row, size_t input)
{
	return data->values[data->by_column ? input * data->row_count + row
					    : row * data->input_count + input];
}

struct gbdt_options {
	enum gbdt_link link;
	unsigned rounds; /* trees for each head */
	unsigned depth;
	double rate;
	double l2;		/* shrinks leaves towards zero */
	double min_leaf_weight; /* the least sum of second derivatives in a leaf */
	double min_gain;	/* the least loss that a split must remove */
	unsigned min_leaf_rows;
	unsigned min_split_rows;
	double row_share;     /* of the rows, drawn for each tree */
	double column_share;  /* of the head's inputs, drawn for each tree */
	unsigned min_columns; /* but no fewer than this, so that a narrow table's columns can
				 interact */
	double class_weight;  /* 0: rows count as given; 1: every class counts alike; or between */
	unsigned patience;    /* with held-out rows, stop after this many rounds without progress */
	uint64_t seed;
	unsigned threads;		 /* 0 for one per CPU */
	const struct progress *progress; /* optional */
};

/* The defaults, to be changed member by member. */
struct gbdt_options gbdt_options__default(void);

/*
 * A split lies midway between the nearest values on its two sides. Missing values take the branch
 * that fits best; where training saw none they follow most rows or, for a rising or falling
 * input, take the branch that lowers the score. NULL options are the defaults.
 */
struct gbdt *gbdt__train(const struct gbdt_data *data, const struct gbdt_options *options);
