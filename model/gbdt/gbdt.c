#include "model/gbdt/gbdt.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/error.h"

#define LARGEST_LOG_ODDS 1e30F

const char *gbdt_link__name(enum gbdt_link link)
{
	return link == GBDT_SOFTMAX ? "softmax" : "logistic";
}

bool gbdt_odds_in_range(float log_odds)
{
	return fabsf(log_odds) <= LARGEST_LOG_ODDS;
}

int gbdt_shape__check(const struct gbdt_shape *shape)
{
	if (!shape->input_count || shape->input_count > GBDT_MAX_INPUTS)
		return error_set(E2BIG, "the model has %zu inputs; it may have 1 to %d",
				 shape->input_count, GBDT_MAX_INPUTS);
	if (!shape->head_count || !shape->voter_count ||
	    shape->voter_count > GBDT_MAX_OUTPUTS / shape->head_count)
		return error_set(
			E2BIG,
			"the model has %zu labels and %zu voters; their product may be 1 to %d",
			shape->head_count, shape->voter_count, GBDT_MAX_OUTPUTS);
	return 0;
}

/* Rows and scores are matched by name, so a repeated one would be ambiguous. */
static int copy_names(char **copies, const char *const *names, size_t count, const char *kind)
{
	json_t *seen = json_object();
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		copies[i] = strdup(names[i]);
		if (json_object_get(seen, names[i]))
			err = error_set(EINVAL, "the model has two %s named '%s'", kind, names[i]);
		else if (!copies[i] || json_object_set_new_nocheck(seen, names[i], json_true()))
			err = error_no_memory();
	}
	json_decref(seen);
	return err;
}

static int take_shape(struct gbdt *gbdt, const struct gbdt_shape *shape)
{
	int err;

	gbdt->input_names = calloc(shape->input_count, sizeof(char *));
	gbdt->head_names = calloc(shape->head_count, sizeof(char *));
	gbdt->bases = calloc(shape->head_count * shape->voter_count, sizeof(float));
	if (!gbdt->input_names || !gbdt->head_names || !gbdt->bases)
		return error_no_memory();
	gbdt->link = shape->link;
	gbdt->input_count = shape->input_count;
	gbdt->head_count = shape->head_count;
	gbdt->voter_count = shape->voter_count;
	err = copy_names(gbdt->input_names, shape->input_names, shape->input_count, "inputs");
	return err ? err
		   : copy_names(gbdt->head_names, shape->head_names, shape->head_count, "labels");
}

struct gbdt *gbdt__new(const struct gbdt_shape *shape)
{
	struct gbdt *gbdt;

	if (gbdt_shape__check(shape))
		return NULL;
	gbdt = calloc(1, sizeof(*gbdt));
	if (gbdt ? take_shape(gbdt, shape) : error_no_memory()) {
		gbdt__free(gbdt);
		return NULL;
	}
	return gbdt;
}

void gbdt__free(struct gbdt *gbdt)
{
	if (!gbdt)
		return;
	for (size_t i = 0; i < gbdt->input_count; i++)
		free(gbdt->input_names[i]);
	for (size_t i = 0; i < gbdt->head_count; i++)
		free(gbdt->head_names[i]);
	free(gbdt->input_names);
	free(gbdt->head_names);
	free(gbdt->otherwise);
	free(gbdt->bases);
	free(gbdt->trees);
	free(gbdt->nodes);
	free(gbdt);
}

/* Copies a tree level by level, which meets every reachable node once and so finds any cycle. */
struct tree_copy {
	const struct gbdt_node *source;
	size_t source_count;
	bool *reached;
	struct gbdt_node *nodes;
	uint32_t count;
};

/* Append the node that `index` names in the source, and make `index` name the copy. */
static int copy_node(struct tree_copy *copy, uint32_t *index, size_t input_count)
{
	const struct gbdt_node *node;

	if (*index >= copy->source_count)
		return error_set(EINVAL, "a branch leads to node %d of %zu", (int32_t)*index,
				 copy->source_count);
	if (copy->reached[*index])
		return error_set(ELOOP, "node %u is reached twice: the tree is cyclic or merges",
				 *index);
	node = &copy->source[*index];
	if (node->input != GBDT_LEAF && (uint32_t)node->input >= input_count)
		return error_set(EINVAL, "node %u tests input %d of %zu", *index, node->input,
				 input_count);
	if (!isfinite(node->threshold) || !gbdt_odds_in_range(node->value) || !isfinite(node->gain))
		return error_set(ERANGE, "node %u holds a number that is out of range", *index);
	copy->reached[*index] = true;
	copy->nodes[copy->count] = *node;
	*index = copy->count++;
	return 0;
}

/* Returns the depth. */
static int copy_tree(struct tree_copy *copy, size_t input_count)
{
	uint32_t root = 0, level_end = 1;
	int depth = 0, err = copy_node(copy, &root, input_count);

	for (uint32_t i = 0; i < copy->count && !err; i++) {
		struct gbdt_node *node = &copy->nodes[i];

		if (i == level_end) {
			level_end = copy->count;
			depth++;
		}
		if (node->input == GBDT_LEAF)
			continue;
		err = copy_node(copy, &node->left, input_count);
		if (!err)
			err = copy_node(copy, &node->right, input_count);
	}
	return err ? err : depth;
}

int gbdt__add_tree(struct gbdt *gbdt, size_t output, const struct gbdt_node *nodes, size_t count)
{
	struct tree_copy copy = { .source = nodes, .source_count = count };
	size_t outputs = gbdt->head_count * gbdt->voter_count;
	int depth;

	if (!count)
		return error_set(EINVAL, "it has no nodes");
	if (output >= outputs)
		return error_set(EINVAL, "it adds to output %zd of %zu", output, outputs);
	if (count > GBDT_MAX_NODES - gbdt->node_count)
		return error_set(E2BIG, "a model may have at most %d nodes", GBDT_MAX_NODES);
	if (array_reserve(&gbdt->trees, &gbdt->tree_capacity, gbdt->tree_count + 1) ||
	    array_reserve(&gbdt->nodes, &gbdt->node_capacity, gbdt->node_count + count))
		return error_no_memory();
	copy.nodes = gbdt->nodes + gbdt->node_count;
	copy.reached = calloc(count, sizeof(bool));
	if (!copy.reached)
		return error_no_memory();
	depth = copy_tree(&copy, gbdt->input_count);
	free(copy.reached);
	if (depth < 0)
		return depth;
	gbdt->trees[gbdt->tree_count++] = (struct gbdt_tree){
		.output = output,
		.root = gbdt->node_count,
		.node_count = copy.count,
		.depth = depth,
	};
	gbdt->node_count += copy.count;
	return 0;
}

int gbdt__set_otherwise(struct gbdt *gbdt, const char *label)
{
	free(gbdt->otherwise);
	gbdt->otherwise = strdup(label);
	return gbdt->otherwise ? 0 : error_no_memory();
}

size_t gbdt__likeliest(const struct gbdt *gbdt, const float *probabilities)
{
	size_t likeliest = 0;

	for (size_t head = 1; head < gbdt->head_count; head++)
		if (probabilities[head] > probabilities[likeliest])
			likeliest = head;
	return likeliest;
}

size_t gbdt__decide(const struct gbdt *gbdt, const float *probabilities, bool *holds)
{
	size_t likeliest = gbdt__likeliest(gbdt, probabilities), count = 0;

	for (size_t head = 0; head < gbdt->head_count; head++) {
		holds[head] =
			gbdt->link == GBDT_SOFTMAX ? head == likeliest : probabilities[head] > 0.5F;
		count += holds[head];
	}
	return count;
}

static int add_voter(struct gbdt *gbdt, size_t first_output, const struct gbdt *voter)
{
	int err = 0;

	memcpy(gbdt->bases + first_output, voter->bases, voter->head_count * sizeof(float));
	for (size_t i = 0; i < voter->tree_count && !err; i++) {
		const struct gbdt_tree *tree = &voter->trees[i];

		err = gbdt__add_tree(gbdt, first_output + tree->output, voter->nodes + tree->root,
				     tree->node_count);
	}
	return err;
}

struct gbdt *gbdt__vote(struct gbdt *const *voters, size_t count)
{
	struct gbdt *gbdt = gbdt__new(&(struct gbdt_shape){
		.link = voters[0]->link,
		.input_count = voters[0]->input_count,
		.head_count = voters[0]->head_count,
		.voter_count = count,
		.input_names = (const char *const *)voters[0]->input_names,
		.head_names = (const char *const *)voters[0]->head_names,
	});

	for (size_t i = 0; gbdt && i < count; i++) {
		if (add_voter(gbdt, i * gbdt->head_count, voters[i])) {
			gbdt__free(gbdt);
			return NULL;
		}
	}
	return gbdt;
}

void gbdt__importance(const struct gbdt *gbdt, float *shares)
{
	double total = 0;

	memset(shares, 0, gbdt->input_count * sizeof(*shares));
	for (size_t i = 0; i < gbdt->node_count; i++) {
		const struct gbdt_node *node = &gbdt->nodes[i];

		if (node->input != GBDT_LEAF && node->gain > 0) {
			shares[node->input] += node->gain;
			total += node->gain;
		}
	}
	for (size_t i = 0; total > 0 && i < gbdt->input_count; i++)
		shares[i] /= total;
}
