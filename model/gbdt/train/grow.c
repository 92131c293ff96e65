#include "model/gbdt/train/grow.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

/* Inputs whose histograms fill together: they fit the first cache, and hide each other's latency.
 */
#define GROUP_INPUTS 4
/* Fewer cells than this are summed sooner than threads can start. */
#define PARALLEL_CELLS 400000

struct grower {
	struct growth *growth;
	struct histogram *histograms; /* a set, of one for each input, for each level */
	struct split *candidates;     /* two for each input: a node's and its sibling's */
	uint32_t *spare_rows;
};

struct open_node {
	struct node_state state;
	struct split split;
	uint32_t *rows;
	struct histogram *histograms;
	unsigned depth;
	uint32_t input;
};

/* The rows of `summed` are added up; `derived`, if any, holds its parent's histograms so far. */
struct survey {
	const struct grower *grower;
	struct open_node *summed;
	struct open_node *derived;
};

static bool may_split(const struct growth *growth, const struct open_node *node)
{
	const struct gbdt_options *options = growth->rules.options;
	unsigned rows = node->state.sum[ROWS];

	return node->depth < options->depth && rows >= 2 && rows >= options->min_split_rows &&
	       rows / 2 >= options->min_leaf_rows &&
	       node->state.sum[HESSIAN] * growth->rules.hessian_unit >=
		       2 * options->min_leaf_weight;
}

static inline void add_rows(const struct growth *growth, const struct open_node *node, size_t first,
			    size_t width)
{
	const uint32_t *rows = node->rows, *end = rows + node->state.sum[ROWS];
	struct histogram *histograms = node->histograms + first;
	const moments *derivatives = growth->derivatives;
	const uint8_t *codes[GROUP_INPUTS];

	memset(histograms, 0, width * sizeof(*histograms));
	for (size_t i = 0; i < width; i++)
		codes[i] = growth->bins[growth->inputs[first + i]].codes;
	for (; rows < end; rows++) {
		size_t row = *rows;
		moments derivative = derivatives[row];

#pragma GCC unroll 4
		for (size_t i = 0; i < width; i++)
			histograms[i].bins[codes[i][row]] += derivative;
	}
}

static struct split best_split(const struct growth *growth, const struct open_node *node, size_t i)
{
	uint32_t input = growth->inputs[i];

	if (!may_split(growth, node))
		return (struct split){ 0 };
	return split__best(&node->histograms[i], &growth->bins[input],
			   growth->uses ? growth->uses[input] : GBDT_FREE, &node->state,
			   &growth->rules);
}

static int survey_group(void *context, size_t group, unsigned worker)
{
	const struct survey *survey = context;
	const struct growth *growth = survey->grower->growth;
	struct split *candidates = survey->grower->candidates;
	size_t first = group * GROUP_INPUTS, end = first + GROUP_INPUTS;

	(void)worker;
	if (end <= growth->input_count) {
		add_rows(growth, survey->summed, first, GROUP_INPUTS);
	} else {
		end = growth->input_count;
		add_rows(growth, survey->summed, first, end - first);
	}
	for (size_t i = first; i < end; i++) {
		candidates[2 * i] = best_split(growth, survey->summed, i);
		if (!survey->derived)
			continue;
		for (size_t bin = 0; bin <= BIN_MISSING; bin++)
			survey->derived->histograms[i].bins[bin] -=
				survey->summed->histograms[i].bins[bin];
		candidates[2 * i + 1] = best_split(growth, survey->derived, i);
	}
	return 0;
}

static void choose_split(const struct growth *growth, const struct split *candidates,
			 struct open_node *node)
{
	for (size_t i = 0; i < growth->input_count; i++) {
		if (candidates[2 * i].gain > node->split.gain) {
			node->split = candidates[2 * i];
			node->input = growth->inputs[i];
		}
	}
}

/* Find the best splits of a node and of its sibling, if it has one. */
static void survey_nodes(const struct grower *grower, struct open_node *summed,
			 struct open_node *derived)
{
	const struct growth *growth = grower->growth;
	size_t groups = (growth->input_count + GROUP_INPUTS - 1) / GROUP_INPUTS;
	bool large = summed->state.sum[ROWS] * growth->input_count >= PARALLEL_CELLS;
	struct survey survey = { grower, summed, derived };

	if (!may_split(growth, summed) && !(derived && may_split(growth, derived)))
		return;
	parallel_for(groups, large ? growth->rules.options->threads : 1, survey_group, &survey);
	choose_split(growth, grower->candidates, summed);
	if (derived)
		choose_split(growth, grower->candidates + 1, derived);
}

/* Left rows first. Each side keeps its order, so that memory is always read forwards. */
static void part_rows(const struct grower *grower, const struct open_node *node)
{
	const uint8_t *codes = grower->growth->bins[node->input].codes;
	uint32_t *left = node->rows, *right = grower->spare_rows;
	/* Adding one wraps the missing code from above every bin to below them all. */
	uint8_t wrap = node->split.missing_left;
	unsigned limit = node->split.first_right_bin + wrap;
	const uint32_t *end = node->rows + node->state.sum[ROWS];

	for (const uint32_t *at = node->rows; at < end; at++) {
		uint32_t row = *at;
		bool goes_left = (uint8_t)(codes[row] + wrap) < limit;

		*left = *right = row;
		left += goes_left;
		right += !goes_left;
	}
	memcpy(left, grower->spare_rows, (right - grower->spare_rows) * sizeof(*left));
}

static void close_leaf(struct growth *growth, const struct open_node *node, struct gbdt_node *leaf)
{
	float value = growth->rules.options->rate * node_state__step(&node->state, &growth->rules);

	*leaf = (struct gbdt_node){ .input = GBDT_LEAF, .value = value };
	for (int32_t i = 0; i < node->state.sum[ROWS]; i++)
		growth->odds[node->rows[i]] += value;
}

static void grow(const struct grower *grower, const struct open_node *node,
		 struct gbdt_node *result)
{
	struct growth *growth = grower->growth;
	const struct split *split = &node->split;
	double counts[2] = { split->left.sum[ROWS], split->right.sum[ROWS] };
	struct open_node children[2] = {
		{ .state = split->left, .rows = node->rows, .depth = node->depth + 1 },
		{ .state = split->right,
		  .rows = node->rows + split->left.sum[ROWS],
		  .depth = node->depth + 1 },
	};
	struct gbdt_node *grown = growth->nodes + growth->node_count;
	size_t small = counts[1] < counts[0], large = !small;

	if (split->gain <= 0) {
		close_leaf(growth, node, result);
		return;
	}
	*result = (struct gbdt_node){
		.input = node->input,
		.threshold = split->threshold,
		.left = growth->node_count,
		.right = growth->node_count + 1,
		.missing_left = split->missing_left,
		.gain = split->gain,
	};
	growth->node_count += 2;
	part_rows(grower, node);
	/* The smaller child goes first, so that its histograms are free for the other's children.
	 */
	children[small].histograms = node->histograms + growth->input_count;
	children[large].histograms = node->histograms;
	survey_nodes(grower, &children[small], &children[large]);
	grow(grower, &children[small], &grown[small]);
	grow(grower, &children[large], &grown[large]);
	result->value =
		(counts[0] * grown[0].value + counts[1] * grown[1].value) / (counts[0] + counts[1]);
}

int growth__run(struct growth *growth)
{
	size_t levels = growth->rules.options->depth + 1;
	size_t histogram_count = levels * growth->input_count;
	struct open_node root = { .state = { .lower = -INFINITY, .upper = INFINITY },
				  .rows = growth->rows };
	struct grower grower = {
		.growth = growth,
		.histograms = reallocarray(NULL, histogram_count + 1, sizeof(struct histogram)),
		.candidates = calloc(2 * growth->input_count + 1, sizeof(struct split)),
		.spare_rows = reallocarray(NULL, growth->row_count + 1, sizeof(uint32_t)),
	};
	int err =
		grower.histograms && grower.candidates && grower.spare_rows ? 0 : error_no_memory();

	if (!err) {
		for (size_t i = 0; i < growth->row_count; i++)
			root.state.sum += growth->derivatives[growth->rows[i]];
		root.histograms = grower.histograms;
		growth->node_count = 1;
		survey_nodes(&grower, &root, NULL);
		grow(&grower, &root, growth->nodes);
	}
	free(grower.histograms);
	free(grower.candidates);
	free(grower.spare_rows);
	return err;
}
