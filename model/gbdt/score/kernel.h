/*
 * The scoring loops. Compiled models carry this text after layout.h, so it needs only libc.
 *
 * A page first ranks each input among its thresholds. From there on a split is a comparison of two
 * bytes, which a vector unit makes for a whole block of trees at once.
 */
#pragma once

#include <math.h>
#include <string.h>

#include "model/gbdt/score/layout.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* The two steps that have a vector form. */
struct gbdt_steps {
	/* Returns the thresholds that follow those of these slots. */
	const float *(*rank)(const struct gbdt_slot *slots, size_t count, const float *thresholds,
			     const float *row, uint8_t *ranks);
	/* Finds the number of the leaf that each tree of a block ends at. */
	void (*descend)(const struct gbdt_block *block, const uint8_t *tests, const uint8_t *ranks,
			size_t slot_count, uint8_t *exits);
};

static inline const float *gbdt_rank(const struct gbdt_slot *slots, size_t count,
				     const float *thresholds, const float *row, uint8_t *ranks)
{
	for (size_t i = 0; i < count; i++) {
		float value = row[slots[i].input];
		size_t low = 0;

		for (size_t width = slots[i].threshold_count; width > 1; width -= width / 2)
			low += thresholds[low + width / 2] <= value ? width / 2 : 0;
		ranks[i] = isnan(value) ? slots[i].missing_rank : low + (thresholds[low] <= value);
		thresholds += slots[i].threshold_count;
	}
	return thresholds;
}

static inline void gbdt_descend(const struct gbdt_block *block, const uint8_t *tests,
				const uint8_t *ranks, size_t slot_count, uint8_t *exits)
{
	size_t tree_count = block->tree_count;

	(void)slot_count;
	memset(exits, 0, GBDT_BLOCK_TREES);
	for (size_t width = 1; width < (size_t)1 << block->depth; width *= 2) {
		for (size_t tree = 0; tree < tree_count; tree++) {
			const uint8_t *test = tests + exits[tree] * 2 * GBDT_BLOCK_TREES + tree;

			exits[tree] = 2 * exits[tree] + (ranks[test[0]] > test[GBDT_BLOCK_TREES]);
		}
		tests += width * 2 * GBDT_BLOCK_TREES;
	}
}

#ifdef __x86_64__
#define GBDT_AVX2 __attribute__((target("avx2,popcnt")))

static inline GBDT_AVX2 const float *gbdt_rank_avx2(const struct gbdt_slot *slots, size_t count,
						    const float *thresholds, const float *row,
						    uint8_t *ranks)
{
	for (size_t i = 0; i < count; i++) {
		unsigned rank = 0, total = slots[i].threshold_count;
		float value = row[slots[i].input];

		for (unsigned at = 0; at < total; at += 8) {
			__m256 reached = _mm256_cmp_ps(_mm256_loadu_ps(thresholds + at),
						       _mm256_set1_ps(value), _CMP_LE_OQ);
			unsigned own = total - at < 8 ? total - at : 8;

			rank += __builtin_popcount(_mm256_movemask_ps(reached) & ((1U << own) - 1));
		}
		ranks[i] = isnan(value) ? slots[i].missing_rank : rank;
		thresholds += total;
	}
	return thresholds;
}

/* A shuffle looks into 16 bytes, and gives zero where the top bit of its index is set. */
static inline GBDT_AVX2 __m256i gbdt_look_up_avx2(const uint8_t *table, size_t size, __m256i index)
{
	__m256i found = _mm256_setzero_si256();

	for (size_t at = 0; at < size; at += 16) {
		__m256i part =
			_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + at)));
		__m256i within = _mm256_adds_epu8(index, _mm256_set1_epi8(0x70));

		found = _mm256_or_si256(found, _mm256_shuffle_epi8(part, within));
		index = _mm256_sub_epi8(index, _mm256_set1_epi8(16));
	}
	return found;
}

static inline GBDT_AVX2 void gbdt_descend_avx2(const struct gbdt_block *block, const uint8_t *tests,
					       const uint8_t *ranks, size_t slot_count,
					       uint8_t *exits)
{
	const __m256i one = _mm256_set1_epi8(1);
	const __m256i *test = (const void *)tests;
	__m256i position = _mm256_setzero_si256();

	for (unsigned width = 1; width < 1U << block->depth; width *= 2) {
		__m256i slot = _mm256_loadu_si256(test++), limit = _mm256_loadu_si256(test++);
		__m256i candidate = one, excess;

		for (unsigned i = 1; i < width; i++) {
			__m256i here = _mm256_cmpeq_epi8(position, candidate);

			slot = _mm256_blendv_epi8(slot, _mm256_loadu_si256(test++), here);
			limit = _mm256_blendv_epi8(limit, _mm256_loadu_si256(test++), here);
			candidate = _mm256_add_epi8(candidate, one);
		}
		excess = _mm256_subs_epu8(gbdt_look_up_avx2(ranks, slot_count, slot), limit);
		position = _mm256_add_epi8(_mm256_add_epi8(position, position),
					   _mm256_min_epu8(excess, one));
	}
	_mm256_storeu_si256((void *)exits, position);
}
#endif

static inline struct gbdt_steps gbdt_fastest_steps(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return (struct gbdt_steps){ gbdt_rank_avx2, gbdt_descend_avx2 };
#endif
	return (struct gbdt_steps){ gbdt_rank, gbdt_descend };
}

static inline void gbdt_add_pages(const struct gbdt_scorer *scorer, struct gbdt_steps steps,
				  const float *row, float *odds)
{
	const struct gbdt_slot *slots = scorer->slots;
	const struct gbdt_block *block = scorer->blocks;
	const float *thresholds = scorer->thresholds, *leaves = scorer->leaves;
	const uint8_t *tests = scorer->tests;
	uint8_t ranks[GBDT_PAGE_SLOTS] = { 0 }, exits[GBDT_BLOCK_TREES];

	for (size_t i = 0; i < scorer->page_count; i++) {
		struct gbdt_page page = scorer->pages[i];

		thresholds = steps.rank(slots, page.slot_count, thresholds, row, ranks);
		slots += page.slot_count;
		for (; page.block_count; page.block_count--, block++) {
			size_t width = (size_t)1 << block->depth;
			float sum = 0;

			steps.descend(block, tests, ranks, page.slot_count, exits);
			for (size_t tree = 0; tree < block->tree_count; tree++, leaves += width)
				sum += leaves[exits[tree]];
			odds[block->output] += sum;
			tests += (width - 1) * 2 * GBDT_BLOCK_TREES;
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
