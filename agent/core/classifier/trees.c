#include "agent/core/classifier/trees.h"

#include <math.h>
#include <stdlib.h>

#include "util/error.h"

int trees__bind(struct trees *trees, const struct gbdt_scorer *scorer)
{
	size_t inputs = scorer->input_count;
	int err = inputs__bind(&trees->inputs, scorer->input_names, inputs);

	trees->scorer = scorer;
	trees->reads = calloc(scorer->head_count * inputs + 1, sizeof(*trees->reads));
	trees->probabilities = calloc(scorer->head_count + 1, sizeof(*trees->probabilities));
	trees->contributions = calloc(inputs + 1, sizeof(*trees->contributions));
	if (!trees->reads || !trees->probabilities || !trees->contributions)
		return error_no_memory();
	for (size_t head = 0; !err && head < scorer->head_count; head++) {
		bool *reads = trees->reads + head * inputs;

		gbdt_scorer__used_inputs(scorer, head, reads);
		for (size_t i = 0; !err && i < inputs; i++)
			err = reads[i] ? inputs__require(&trees->inputs, i) : 0;
	}
	return err;
}

void trees__release(struct trees *trees)
{
	inputs__release(&trees->inputs);
	free(trees->reads);
	free(trees->probabilities);
	free(trees->contributions);
}

void trees__score(struct trees *trees, const float features[FEATURE_COUNT])
{
	if (!trees->scorer)
		return;
	inputs__advance(&trees->inputs, features);
	gbdt_scorer__score(trees->scorer, trees->inputs.row, trees->probabilities);
	for (size_t head = 0; head < trees->scorer->head_count; head++)
		if (!inputs__any_measured(&trees->inputs,
					  trees->reads + head * trees->inputs.count))
			trees->probabilities[head] = NAN;
}

float head__probability(struct head head)
{
	return head.trees ? head.trees->probabilities[head.index] : NAN;
}

size_t head__evidence(struct head head, struct evidence evidence[EVIDENCE_MAX])
{
	struct trees *trees = head.trees;

	gbdt_scorer__explain(trees->scorer, trees->inputs.row, head.index, trees->contributions);
	return inputs__rank(&trees->inputs, trees->inputs.row, trees->contributions, false,
			    evidence, EVIDENCE_MAX);
}

float head__rescore(struct head head, const float features[FEATURE_COUNT])
{
	inputs__gather(&head.trees->inputs, features, head.trees->inputs.row);
	gbdt_scorer__score(head.trees->scorer, head.trees->inputs.row, head.trees->probabilities);
	return head__probability(head);
}
