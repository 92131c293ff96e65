/* Packs trees into the pages and blocks of layout.h. */
#include <stdlib.h>
#include <string.h>

#include "model/gbdt/gbdt.h"
#include "util/array.h"
#include "util/error.h"

#define NEVER_EXCEEDED UINT8_MAX

struct lowering {
	struct gbdt_scorer scorer; /* first, so that it leads back here to be freed */
	float *bases;
	struct gbdt_tree *trees;
	struct gbdt_page *pages;
	struct gbdt_slot *slots;
	float *thresholds;
	struct gbdt_block *blocks;
	uint8_t *tests;
	float *leaves;
	size_t slot_count, threshold_count, block_count, test_count, leaf_count;
	size_t threshold_capacity, test_capacity, leaf_capacity;
};

/* The slots of the page that is being filled; their thresholds are kept in rising order. */
struct open_page {
	size_t count;
	struct gbdt_slot slots[GBDT_PAGE_SLOTS];
	float thresholds[GBDT_PAGE_SLOTS][GBDT_SLOT_THRESHOLDS];
};

static uint8_t missing_rank(const struct gbdt_node *node)
{
	return node->missing_left ? 0 : GBDT_SLOT_THRESHOLDS;
}

/* Find the first slot that has the node's threshold or room for it, and its place there. */
static bool locate(const struct open_page *page, const struct gbdt_node *node, size_t *slot,
		   size_t *place)
{
	for (*slot = 0; *slot < page->count; ++*slot) {
		const struct gbdt_slot *candidate = &page->slots[*slot];
		const float *thresholds = page->thresholds[*slot];
		size_t count = candidate->threshold_count;

		if (candidate->input != node->input ||
		    candidate->missing_rank != missing_rank(node))
			continue;
		for (*place = 0; *place < count && thresholds[*place] < node->threshold;)
			++*place;
		if (*place < count && thresholds[*place] == node->threshold)
			return true;
		if (count < GBDT_SLOT_THRESHOLDS)
			return false;
	}
	*place = 0;
	return false;
}

static void admit_split(struct open_page *page, const struct gbdt_node *node)
{
	size_t slot, place;
	float *at;

	if (locate(page, node, &slot, &place))
		return;
	if (slot == page->count)
		page->slots[page->count++] =
			(struct gbdt_slot){ node->input, 0, missing_rank(node) };
	at = &page->thresholds[slot][place];
	memmove(at + 1, at, (page->slots[slot].threshold_count++ - place) * sizeof(*at));
	*at = node->threshold;
}

/* A tree is admitted only if there is room for each of its splits to need a new slot. */
static bool admit_tree(struct open_page *page, const struct gbdt_node *nodes, size_t count)
{
	if (page->count + count / 2 > GBDT_PAGE_SLOTS)
		return false;
	for (size_t i = 0; i < count; i++)
		if (nodes[i].input != GBDT_LEAF)
			admit_split(page, &nodes[i]);
	return true;
}

/* One tree's share of a block. */
struct lane {
	const struct open_page *page;
	const struct gbdt_node *root;
	size_t width; /* leaves */
	uint8_t *tests;
	float *leaves;
};

/* A leaf above the bottom becomes tests that always go left. */
static void fill_lane(const struct lane *lane, const struct gbdt_node *node, size_t position)
{
	size_t slot = 0, place = NEVER_EXCEEDED;

	if (position >= lane->width) {
		lane->leaves[position - lane->width] = node->value;
		return;
	}
	if (node->input == GBDT_LEAF) {
		fill_lane(lane, node, 2 * position);
	} else {
		locate(lane->page, node, &slot, &place);
		fill_lane(lane, lane->root + node->left, 2 * position);
		fill_lane(lane, lane->root + node->right, 2 * position + 1);
	}
	lane->tests[(2 * position - 2) * GBDT_BLOCK_TREES] = slot;
	lane->tests[(2 * position - 1) * GBDT_BLOCK_TREES] = place;
}

/* Returns how many of the trees, whose first is the deepest of its output, went into the block. */
static int add_block(struct lowering *low, const struct open_page *page,
		     const struct gbdt_tree *trees, size_t available)
{
	size_t width = (size_t)1 << trees->depth, count = 1;
	size_t test_bytes = (width - 1) * 2 * GBDT_BLOCK_TREES;

	while (count < available && count < GBDT_BLOCK_TREES &&
	       trees[count].output == trees->output)
		count++;
	if (array_reserve(&low->tests, &low->test_capacity, low->test_count + test_bytes) ||
	    array_reserve(&low->leaves, &low->leaf_capacity, low->leaf_count + count * width))
		return error_no_memory();
	for (size_t i = 0; i < count; i++) {
		struct lane lane = {
			.page = page,
			.root = low->scorer.nodes + trees[i].root,
			.width = width,
			.tests = low->tests + low->test_count + i,
			.leaves = low->leaves + low->leaf_count + i * width,
		};

		fill_lane(&lane, lane.root, 1);
	}
	low->test_count += test_bytes;
	low->leaf_count += count * width;
	low->blocks[low->block_count++] = (struct gbdt_block){ trees->output, count, trees->depth };
	return count;
}

static int add_slot(struct lowering *low, struct gbdt_slot slot, const float *thresholds)
{
	size_t count = slot.threshold_count;

	if (array_reserve(&low->thresholds, &low->threshold_capacity,
			  low->threshold_count + count / GBDT_RUN + count + GBDT_RUN))
		return error_no_memory();
	for (size_t last = GBDT_RUN - 1; last < count; last += GBDT_RUN)
		low->thresholds[low->threshold_count++] = thresholds[last];
	memcpy(low->thresholds + low->threshold_count, thresholds, count * sizeof(float));
	low->threshold_count += count;
	low->slots[low->slot_count++] = slot;
	return 0;
}

static int add_page(struct lowering *low, const struct open_page *page,
		    const struct gbdt_tree *trees, size_t count)
{
	struct gbdt_page *closed = &low->pages[low->scorer.page_count++];

	closed->slot_count = page->count;
	for (size_t i = 0; i < page->count; i++)
		if (add_slot(low, page->slots[i], page->thresholds[i]))
			return -ENOMEM;
	for (size_t done = 0; done < count; closed->block_count++) {
		int taken = add_block(low, page, trees + done, count - done);

		if (taken < 0)
			return taken;
		done += taken;
	}
	return 0;
}

static int add_pages(struct lowering *low, const struct gbdt_tree *trees, size_t count)
{
	struct open_page *page = calloc(1, sizeof(*page));
	int err = page ? 0 : error_no_memory();

	for (size_t first = 0, end = 0; first < count && !err; first = end) {
		page->count = 0;
		while (end < count &&
		       admit_tree(page, low->scorer.nodes + trees[end].root, trees[end].node_count))
			end++;
		err = add_page(low, page, trees + first, end - first);
	}
	free(page);
	return err;
}

static bool is_deep(const struct gbdt_tree *tree)
{
	return tree->depth > GBDT_BLOCK_DEPTH;
}

/* Trees of like depth come together, so that few are filled out far. */
static int compare_trees(const void *left, const void *right)
{
	const struct gbdt_tree *a = left, *b = right;

	if (is_deep(a) != is_deep(b))
		return is_deep(b) - is_deep(a);
	if (a->output != b->output)
		return a->output < b->output ? -1 : 1;
	if (a->depth != b->depth)
		return a->depth > b->depth ? -1 : 1;
	return a->root < b->root ? -1 : a->root > b->root;
}

/* A tree that never splits is a constant, and joins its output's base. */
static void order_trees(struct lowering *low, const struct gbdt *gbdt)
{
	memcpy(low->bases, gbdt->bases, gbdt->head_count * gbdt->voter_count * sizeof(float));
	for (size_t i = 0; i < gbdt->tree_count; i++) {
		const struct gbdt_tree *tree = &gbdt->trees[i];

		if (tree->depth)
			low->trees[low->scorer.tree_count++] = *tree;
		else
			low->bases[tree->output] += gbdt->nodes[tree->root].value;
		low->scorer.deep_tree_count += is_deep(tree);
	}
	qsort(low->trees, low->scorer.tree_count, sizeof(*low->trees), compare_trees);
}

static int lower(struct lowering *low, const struct gbdt *gbdt)
{
	struct gbdt_scorer *scorer = &low->scorer;
	int err;

	*scorer = (struct gbdt_scorer){
		.link = gbdt->link,
		.input_count = gbdt->input_count,
		.head_count = gbdt->head_count,
		.voter_count = gbdt->voter_count,
		.input_names = (const char *const *)gbdt->input_names,
		.head_names = (const char *const *)gbdt->head_names,
		.nodes = gbdt->nodes,
	};
	scorer->bases = low->bases = calloc(gbdt->head_count * gbdt->voter_count, sizeof(float));
	scorer->trees = low->trees = calloc(gbdt->tree_count + 1, sizeof(*low->trees));
	scorer->pages = low->pages = calloc(gbdt->tree_count + 1, sizeof(*low->pages));
	scorer->blocks = low->blocks = calloc(gbdt->tree_count + 1, sizeof(*low->blocks));
	scorer->slots = low->slots = calloc(gbdt->node_count / 2 + 1, sizeof(*low->slots));
	if (!low->bases || !low->trees || !low->pages || !low->blocks || !low->slots)
		return error_no_memory();
	order_trees(low, gbdt);
	err = add_pages(low, low->trees + scorer->deep_tree_count,
			scorer->tree_count - scorer->deep_tree_count);
	scorer->thresholds = low->thresholds;
	scorer->tests = low->tests;
	scorer->leaves = low->leaves;
	return err;
}

struct gbdt_scorer *gbdt__lower(const struct gbdt *gbdt)
{
	struct lowering *low = calloc(1, sizeof(*low));

	if (low ? lower(low, gbdt) : error_no_memory()) {
		gbdt_scorer__free((struct gbdt_scorer *)low);
		return NULL;
	}
	return &low->scorer;
}

void gbdt_scorer__free(struct gbdt_scorer *scorer)
{
	struct lowering *low = (struct lowering *)scorer;

	if (!low)
		return;
	free(low->bases);
	free(low->trees);
	free(low->pages);
	free(low->slots);
	free(low->thresholds);
	free(low->blocks);
	free(low->tests);
	free(low->leaves);
	free(low);
}
