/*
 * The two inner steps of scoring, portable and for each vector unit; all give the same bytes.
 * Compiled models carry this text after layout.h, so it needs only libc.
 *
 * A page first ranks each input among its thresholds. From there on a split is a comparison of two
 * bytes, which a vector unit makes for a whole block of trees at once.
 */
#pragma once

#include <math.h>
#include <string.h>

#include "model/gbdt/score/layout.h"

struct gbdt_steps {
	const char *name;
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

		thresholds += slots[i].threshold_count / GBDT_RUN; /* past the index */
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
#include <immintrin.h>

#define GBDT_AVX2 __attribute__((target("avx2,bmi2,popcnt")))
#define GBDT_AVX512 __attribute__((target("avx512bw,avx512vbmi")))

/* How many of the first `count` thresholds, GBDT_RUN at most, the value reaches. */
static inline GBDT_AVX2 unsigned gbdt_reached_avx2(const float *thresholds, unsigned count,
						   __m256 value)
{
	unsigned low =
		_mm256_movemask_ps(_mm256_cmp_ps(value, _mm256_loadu_ps(thresholds), _CMP_GE_OQ));
	unsigned high = _mm256_movemask_ps(
		_mm256_cmp_ps(value, _mm256_loadu_ps(thresholds + 8), _CMP_GE_OQ));

	return __builtin_popcount(_bzhi_u32(low | high << 8, count));
}

static inline GBDT_AVX2 const float *gbdt_rank_avx2(const struct gbdt_slot *slots, size_t count,
						    const float *thresholds, const float *row,
						    uint8_t *ranks)
{
	for (size_t i = 0; i < count; i++) {
		struct gbdt_slot slot = slots[i];
		unsigned runs = slot.threshold_count / GBDT_RUN, rank;
		__m256 value = _mm256_set1_ps(row[slot.input]);

		rank = GBDT_RUN * gbdt_reached_avx2(thresholds, runs, value);
		thresholds += runs;
		rank += gbdt_reached_avx2(thresholds + rank, slot.threshold_count - rank, value);
		thresholds += slot.threshold_count;
		ranks[i] = isnan(row[slot.input]) ? slot.missing_rank : rank;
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

/* A node's slots and ranks fill one vector, so the trees' positions are kept in both halves. */
static inline GBDT_AVX512 void gbdt_descend_avx512(const struct gbdt_block *block,
						   const uint8_t *tests, const uint8_t *ranks,
						   size_t slot_count, uint8_t *exits)
{
	const __m512i *test = (const void *)tests, *table = (const void *)ranks;
	const __m512i one = _mm512_set1_epi8(1);
	__m512i position = _mm512_setzero_si512();

	(void)slot_count;
	for (unsigned width = 1; width < 1U << block->depth; width *= 2) {
		__m512i node = _mm512_loadu_si512(test++), candidate = one, slot, limit, low, high,
			rank;

		for (unsigned i = 1; i < width; i++) {
			node = _mm512_mask_blend_epi8(_mm512_cmpeq_epi8_mask(position, candidate),
						      node, _mm512_loadu_si512(test++));
			candidate = _mm512_add_epi8(candidate, one);
		}
		slot = _mm512_shuffle_i64x2(node, node, 0x44);
		limit = _mm512_shuffle_i64x2(node, node, 0xee);
		low = _mm512_permutex2var_epi8(_mm512_loadu_si512(table), slot,
					       _mm512_loadu_si512(table + 1));
		high = _mm512_permutex2var_epi8(_mm512_loadu_si512(table + 2), slot,
						_mm512_loadu_si512(table + 3));
		rank = _mm512_mask_blend_epi8(_mm512_movepi8_mask(slot), low, high);
		position = _mm512_add_epi8(_mm512_add_epi8(position, position),
					   _mm512_min_epu8(_mm512_subs_epu8(rank, limit), one));
	}
	_mm256_storeu_si256((void *)exits, _mm512_castsi512_si256(position));
}
#endif

#define GBDT_MAX_PATHS 3

/* List the steps that this CPU can run, from the portable ones to the fastest, and count them. */
static inline size_t gbdt_paths(struct gbdt_steps paths[GBDT_MAX_PATHS])
{
	size_t count = 0;

	paths[count++] = (struct gbdt_steps){ "portable", gbdt_rank, gbdt_descend };
#ifdef __x86_64__
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
		return count;
	paths[count++] = (struct gbdt_steps){ "AVX2", gbdt_rank_avx2, gbdt_descend_avx2 };
	if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi"))
		paths[count++] =
			(struct gbdt_steps){ "AVX-512", gbdt_rank_avx2, gbdt_descend_avx512 };
#endif
	return count;
}

static inline struct gbdt_steps gbdt_fastest_steps(void)
{
	struct gbdt_steps paths[GBDT_MAX_PATHS];

	return paths[gbdt_paths(paths) - 1];
}
