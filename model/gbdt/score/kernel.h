/* Scoring one row. Compiled models carry this text after steps.h, so it needs only libc. */
#pragma once

#include "model/gbdt/score/steps.h"

#define GBDT_BATCH 16 /* blocks */

/* Two sums, so that one addition need not wait for the last. */
static inline float gbdt_sum_leaves(const float *leaves, size_t width, const uint8_t *exits,
				    size_t count)
{
	float even = 0, odd = 0;

	for (; count > 1; count -= 2, exits += 2, leaves += 2 * width) {
		even += leaves[exits[0]];
		odd += (leaves + width)[exits[1]];
	}
	return count ? even + odd + leaves[exits[0]] : even + odd;
}

/* How far scoring has come in each of the scorer's arrays. */
struct gbdt_cursor {
	const struct gbdt_block *blocks;
	const uint8_t *tests;
	const float *leaves;
};

/* All descents come before any sum, so that each overlaps the next in the CPU's pipeline. */
static inline void gbdt_add_batch(struct gbdt_cursor *at, size_t count, struct gbdt_steps steps,
				  const uint8_t *ranks, size_t slot_count, float *odds)
{
	uint8_t exits[GBDT_BATCH][GBDT_BLOCK_TREES] __attribute__((aligned(32)));

	for (size_t i = 0; i < count; i++) {
		steps.descend(&at->blocks[i], at->tests, ranks, slot_count, exits[i]);
		at->tests += (((size_t)1 << at->blocks[i].depth) - 1) * 2 * GBDT_BLOCK_TREES;
	}
	for (size_t i = 0; i < count; i++) {
		struct gbdt_block block = *at->blocks++;
		size_t width = (size_t)1 << block.depth;

		odds[block.output] +=
			gbdt_sum_leaves(at->leaves, width, exits[i], block.tree_count);
		at->leaves += width * block.tree_count;
	}
}

static inline void gbdt_add_pages(const struct gbdt_scorer *scorer, struct gbdt_steps steps,
				  const float *row, float *odds)
{
	struct gbdt_cursor at = { scorer->blocks, scorer->tests, scorer->leaves };
	const struct gbdt_slot *slots = scorer->slots;
	const float *thresholds = scorer->thresholds;
	uint8_t ranks[GBDT_PAGE_SLOTS] __attribute__((aligned(64))) = { 0 };

	for (size_t i = 0; i < scorer->page_count; i++) {
		struct gbdt_page page = scorer->pages[i];

		thresholds = steps.rank(slots, page.slot_count, thresholds, row, ranks);
		slots += page.slot_count;
		for (size_t left = page.block_count, count; left; left -= count) {
			count = left < GBDT_BATCH ? left : GBDT_BATCH;
			gbdt_add_batch(&at, count, steps, ranks, page.slot_count, odds);
		}
	}
}

/* The child of a split for this value of its input. */
static inline uint32_t gbdt_child(const struct gbdt_node *node, float value)
{
	return (isnan(value) ? node->missing_left : value < node->threshold) ? node->left
									     : node->right;
}

static inline float gbdt_walk(const struct gbdt_node *root, const float *row)
{
	const struct gbdt_node *node = root;

	while (node->input != GBDT_LEAF)
		node = root + gbdt_child(node, row[node->input]);
	return node->value;
}

/* Turn one voter's log odds into probabilities, in place. */
static inline void gbdt_apply_link(enum gbdt_link link, float *odds, size_t count)
{
	float largest = odds[0], sum = 0;

	if (link == GBDT_LOGISTIC) {
		for (size_t i = 0; i < count; i++)
			odds[i] = 1 / (1 + expf(-odds[i]));
		return;
	}
	for (size_t i = 1; i < count; i++)
		largest = odds[i] > largest ? odds[i] : largest;
	for (size_t i = 0; i < count; i++) {
		odds[i] = expf(odds[i] - largest);
		sum += odds[i];
	}
	for (size_t i = 0; i < count; i++)
		odds[i] /= sum;
}

static inline void gbdt_score(const struct gbdt_scorer *scorer, struct gbdt_steps steps,
			      const float *row, float *probabilities)
{
	size_t heads = scorer->head_count, outputs = heads * scorer->voter_count;
	float odds[outputs];

	memcpy(odds, scorer->bases, sizeof(odds));
	gbdt_add_pages(scorer, steps, row, odds);
	for (size_t i = 0; i < scorer->deep_tree_count; i++)
		odds[scorer->trees[i].output] +=
			gbdt_walk(scorer->nodes + scorer->trees[i].root, row);
	for (size_t first = 0; first < outputs; first += heads)
		gbdt_apply_link(scorer->link, odds + first, heads);
	for (size_t head = 0; head < heads; head++) {
		float sum = 0;

		for (size_t output = head; output < outputs; output += heads)
			sum += odds[output];
		probabilities[head] = sum / scorer->voter_count;
	}
}
