/*
 * Scoring with boosted trees. A row has one float for each of scorer->input_names, NaN where
 * missing. Nothing here allocates or writes to the scorer, so threads may share one.
 */
#pragma once

#include "model/gbdt/score/layout.h"

/* One probability for each of scorer->head_names. */
void gbdt_scorer__score(const struct gbdt_scorer *scorer, const float *row, float *probabilities);

/*
 * How far each input moved one head's log odds, along the paths that this row takes. Returns the
 * log odds of an average training row, to which the input_count contributions add.
 */
float gbdt_scorer__explain(const struct gbdt_scorer *scorer, const float *row, size_t head,
			   float *contributions);

/* Set used[input] to whether some tree of the head tests it. Reads all its trees: call it once. */
void gbdt_scorer__used_inputs(const struct gbdt_scorer *scorer, size_t head, bool *used);

/* How many items the scorer's arrays hold. */
struct gbdt_extent {
	size_t slots, thresholds, blocks, tests, leaves, nodes;
};

struct gbdt_extent gbdt_scorer__extent(const struct gbdt_scorer *scorer);
