/* A model that was accepted must also be safe to score. */
#pragma once

#include <math.h>

#include "model/gbdt/scorer.h"
#include "model/model.h"
#include "model/tan/scorer.h"
#include "tests/fuzz/fuzz.h"

static inline void fill_row(float *row, size_t count, size_t turn)
{
	static const float values[] = { 0, NAN, 1e30f, -1, 0.5f };

	for (size_t i = 0; i < count; i++)
		row[i] = values[(i + turn) % (sizeof(values) / sizeof(values[0]))];
}

static inline void score_trees(const struct gbdt_scorer *scorer, size_t turn)
{
	float *row = malloc(scorer->input_count * sizeof(*row));
	float *contributions = malloc(scorer->input_count * sizeof(*contributions));
	float *probabilities = malloc(scorer->head_count * sizeof(*probabilities));

	if (!row || !contributions || !probabilities)
		abort();
	fill_row(row, scorer->input_count, turn);
	gbdt_scorer__score(scorer, row, probabilities);
	gbdt_scorer__explain(scorer, row, 0, contributions);
	for (size_t head = 0; head < scorer->head_count; head++)
		if (!(probabilities[head] >= 0 && probabilities[head] <= 1.0001f))
			abort();
	free(probabilities);
	free(contributions);
	free(row);
}

static inline void score_model(const struct model *model)
{
	float row[TAN_MAX_METRICS], weights[TAN_MAX_METRICS];

	for (size_t turn = 0; turn < 3; turn++) {
		fill_row(row, TAN_MAX_METRICS, turn);
		if (model->gbdt_scorer)
			score_trees(model->gbdt_scorer, turn);
		if (model->tan_scorer)
			tan_scorer__score(model->tan_scorer, row, weights);
	}
}
