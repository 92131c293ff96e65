/* The read-only form of boosted trees. Compiled models carry this text, so it needs only libc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GBDT_MAX_OUTPUTS 4096 /* heads times voters */
#define GBDT_LEAF (-1)
#define GBDT_BLOCK_TREES 32
#define GBDT_BLOCK_DEPTH 6
#define GBDT_PAGE_SLOTS 256
#define GBDT_SLOT_THRESHOLDS 255
#define GBDT_RUN 16 /* thresholds that are compared at once; as many pad the end of the array */

enum gbdt_link {
	GBDT_LOGISTIC, /* each head holds or not by itself */
	GBDT_SOFTMAX,  /* exactly one head holds */
};

struct gbdt_node {
	int32_t input;	      /* or GBDT_LEAF */
	float threshold;      /* smaller values go left */
	uint32_t left, right; /* counted from the tree's root */
	bool missing_left;
	float value; /* a leaf's log odds; in a split, their mean over the training rows below it */
	float gain;
};

struct gbdt_tree {
	uint32_t output; /* voter * head_count + head */
	uint32_t root;	 /* an index into the model's nodes */
	uint32_t node_count;
	uint32_t depth;
};

/*
 * Turns one input into a byte, its rank: how many of the slot's thresholds it reaches. They are in
 * rising order, after an index that holds the last of each full run.
 */
struct gbdt_slot {
	uint16_t input;
	uint8_t threshold_count;
	uint8_t missing_rank; /* below or above every threshold */
};

/*
 * Trees of one output, filled out to one depth and walked side by side. Each node position, in
 * heap order, takes GBDT_BLOCK_TREES bytes of slot numbers and as many of ranks to exceed.
 */
struct gbdt_block {
	uint16_t output;
	uint8_t tree_count;
	uint8_t depth;
};

/* Blocks that share slots, few enough for a byte to name them. */
struct gbdt_page {
	uint32_t slot_count;
	uint32_t block_count;
};

struct gbdt_scorer {
	enum gbdt_link link;
	size_t input_count;
	size_t head_count;
	size_t voter_count; /* models whose probabilities are averaged; usually 1 */
	const char *const *input_names;
	const char *const *head_names;
	const float *bases; /* each output's log odds before any tree */

	/* Scoring reads each of these once, front to back. */
	size_t page_count;
	const struct gbdt_page *pages;
	const struct gbdt_slot *slots;
	const float *thresholds;
	const struct gbdt_block *blocks;
	const uint8_t *tests;
	const float *leaves;

	/* The trees as grown: for explanations, and to score those too deep for a block. */
	size_t tree_count;
	size_t deep_tree_count;
	const struct gbdt_tree *trees; /* the deep ones first */
	const struct gbdt_node *nodes;
};
