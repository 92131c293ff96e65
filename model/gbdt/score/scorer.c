#include "model/gbdt/scorer.h"

#include "model/gbdt/score/kernel.h"

void gbdt_scorer__score(const struct gbdt_scorer *scorer, const float *row, float *probabilities)
{
	gbdt_score(scorer, gbdt_fastest_steps(), row, probabilities);
}

float gbdt_scorer__explain(const struct gbdt_scorer *scorer, const float *row, size_t head,
			   float *contributions)
{
	float share = 1.0F / scorer->voter_count, average = 0;

	memset(contributions, 0, scorer->input_count * sizeof(*contributions));
	for (size_t voter = 0; voter < scorer->voter_count; voter++)
		average += share * scorer->bases[voter * scorer->head_count + head];
	for (size_t i = 0; i < scorer->tree_count; i++) {
		const struct gbdt_node *root = scorer->nodes + scorer->trees[i].root, *next;

		if (scorer->trees[i].output % scorer->head_count != head)
			continue;
		average += share * root->value;
		for (const struct gbdt_node *node = root; node->input != GBDT_LEAF; node = next) {
			next = root + gbdt_child(node, row[node->input]);
			contributions[node->input] += share * (next->value - node->value);
		}
	}
	return average;
}

void gbdt_scorer__used_inputs(const struct gbdt_scorer *scorer, size_t head, bool *used)
{
	memset(used, 0, scorer->input_count * sizeof(*used));
	for (size_t i = 0; i < scorer->tree_count; i++) {
		const struct gbdt_tree *tree = &scorer->trees[i];

		if (tree->output % scorer->head_count != head)
			continue;
		for (size_t node = tree->root; node < tree->root + tree->node_count; node++)
			if (scorer->nodes[node].input != GBDT_LEAF)
				used[scorer->nodes[node].input] = true;
	}
}

struct gbdt_extent gbdt_scorer__extent(const struct gbdt_scorer *scorer)
{
	struct gbdt_extent extent = { .thresholds = scorer->page_count ? GBDT_RUN : 0 };

	for (size_t i = 0; i < scorer->page_count; i++) {
		extent.slots += scorer->pages[i].slot_count;
		extent.blocks += scorer->pages[i].block_count;
	}
	for (size_t i = 0; i < extent.slots; i++)
		extent.thresholds += scorer->slots[i].threshold_count +
				     scorer->slots[i].threshold_count / GBDT_RUN;
	for (size_t i = 0; i < extent.blocks; i++) {
		size_t width = (size_t)1 << scorer->blocks[i].depth;

		extent.tests += (width - 1) * 2 * GBDT_BLOCK_TREES;
		extent.leaves += width * scorer->blocks[i].tree_count;
	}
	for (size_t i = 0; i < scorer->tree_count; i++)
		if (extent.nodes < scorer->trees[i].root + scorer->trees[i].node_count)
			extent.nodes = scorer->trees[i].root + scorer->trees[i].node_count;
	return extent;
}
