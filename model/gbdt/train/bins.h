/* Training rows with each value replaced by the number of the range that it falls in. */
#pragma once

#include "model/gbdt/train.h"

#define BIN_MISSING 255 /* so values use at most this many bins */

struct input_bins {
	unsigned count;
	bool has_missing;
	float lowest[BIN_MISSING]; /* of the values seen in each bin */
	float highest[BIN_MISSING];
	uint8_t *codes; /* one for each training row */
};

/* One for each of the data's inputs, over the `count` rows that `rows` names. */
struct input_bins *input_bins__new(const struct gbdt_data *data, const uint32_t *rows, size_t count,
				   unsigned threads);
void input_bins__free(struct input_bins *bins);

/* Whether any split is possible. */
static inline bool input_bins__vary(const struct input_bins *bins)
{
	return bins->count + bins->has_missing > 1;
}
