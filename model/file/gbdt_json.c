/* The `gbdt` member of a model file; docs/model-files.md describes it. */
#include <stdlib.h>
#include <string.h>

#include "model/file/fields.h"
#include "model/file/json_file.h"
#include "model/gbdt/gbdt.h"
#include "util/error.h"
#include "util/json.h"

/* Takes over `item`, and turns a failure into a NULL array that later calls pass along. */
static json_t *append(json_t *array, json_t *item)
{
	if (!json_array_append_new(array, item))
		return array;
	json_decref(array);
	return NULL;
}

static json_t *names_to_json(char *const *names, size_t count)
{
	json_t *array = json_array();

	for (size_t i = 0; i < count; i++)
		array = append(array, json_text(names[i]));
	return array;
}

static json_t *node_to_json(const struct gbdt_node *node)
{
	if (node->input == GBDT_LEAF)
		return json_real(node->value);
	return json_pack("[ifbiiff]", node->input, node->threshold, node->missing_left, node->left,
			 node->right, node->value, node->gain);
}

static json_t *tree_to_json(const struct gbdt *gbdt, const struct gbdt_tree *tree)
{
	json_t *nodes = json_array();

	for (size_t i = 0; i < tree->node_count; i++)
		nodes = append(nodes, node_to_json(&gbdt->nodes[tree->root + i]));
	return json_pack("{siso}", "output", tree->output, "nodes", nodes);
}

json_t *gbdt__to_json(const struct gbdt *gbdt)
{
	json_t *bases = json_array(), *trees = json_array();

	for (size_t i = 0; i < gbdt->head_count * gbdt->voter_count; i++)
		bases = append(bases, json_real(gbdt->bases[i]));
	for (size_t i = 0; i < gbdt->tree_count; i++)
		trees = append(trees, tree_to_json(gbdt, &gbdt->trees[i]));
	return json_pack("{s:s, s:o, s:o, s:o*, s:i, s:o, s:o}", "link",
			 gbdt_link__name(gbdt->link), "inputs",
			 names_to_json(gbdt->input_names, gbdt->input_count), "heads",
			 names_to_json(gbdt->head_names, gbdt->head_count), "otherwise",
			 gbdt->otherwise ? json_text(gbdt->otherwise) : NULL, "voters",
			 (int)gbdt->voter_count, "bases", bases, "trees", trees);
}

static bool is_index(json_int_t number)
{
	return number >= 0 && number <= INT32_MAX;
}

static bool node_from_json(struct gbdt_node *node, json_t *json)
{
	json_int_t input, left, right;
	double threshold, value, gain;
	int missing_left;

	if (json_is_number(json)) {
		*node = (struct gbdt_node){ .input = GBDT_LEAF, .value = json_number_value(json) };
		return true;
	}
	if (json_unpack(json, "[IFbIIFF!]", &input, &threshold, &missing_left, &left, &right,
			&value, &gain))
		return false;
	*node = (struct gbdt_node){ input, threshold, left, right, missing_left, value, gain };
	return is_index(input) && is_index(left) && is_index(right);
}

static int add_tree(struct gbdt *gbdt, const json_t *tree)
{
	json_t *output = json_object_get(tree, "output"), *list = json_object_get(tree, "nodes");
	size_t count = json_array_size(list);
	struct gbdt_node *nodes;
	int err = 0;

	if (!json_is_integer(output))
		return error_set(EINVAL, "it names no output");
	nodes = calloc(count + 1, sizeof(*nodes));
	if (!nodes)
		return error_no_memory();
	for (size_t i = 0; i < count && !err; i++)
		if (!node_from_json(&nodes[i], json_array_get(list, i)))
			err = error_set(EINVAL, "node %zu is neither a leaf nor a split", i);
	if (!err)
		err = gbdt__add_tree(gbdt, json_integer_value(output), nodes, count);
	free(nodes);
	return err;
}

static int fill(struct gbdt *gbdt, const json_t *bases, struct model_json *file,
		const json_t *trees)
{
	size_t outputs = gbdt->head_count * gbdt->voter_count;

	if (json_array_size(bases) != outputs)
		return error_set(EINVAL, "'bases' must hold %zu numbers", outputs);
	for (size_t i = 0; i < outputs; i++) {
		gbdt->bases[i] = json_number_value(json_array_get(bases, i));
		if (!json_is_number(json_array_get(bases, i)) ||
		    !gbdt_odds_in_range(gbdt->bases[i]))
			return error_set(EINVAL, "base %zu is not a number in range", i);
	}
	if (!json_is_array(trees))
		return error_set(EINVAL, "'trees' is not a list");
	for (size_t i = 0; i < model_json__tree_count(file, trees); i++) {
		json_t *tree = model_json__take_tree(file, trees, i);
		int err = tree ? add_tree(gbdt, tree) : -EINVAL;

		json_decref(tree);
		if (err)
			return error_set(-err, "tree %zu: %s", i, error_message());
	}
	return 0;
}

struct gbdt *gbdt__from_json(const json_t *json, struct model_json *file)
{
	json_t *inputs, *heads, *bases, *trees;
	struct gbdt_shape shape = { 0 };
	json_error_t problem;
	struct gbdt *gbdt;
	json_int_t voters;
	const char *link, *otherwise = NULL;

	if (json_unpack_ex((json_t *)json, &problem, 0, "{s?s, s:s, s:o, s:o, s:I, s:o, s:o}",
			   "otherwise", &otherwise, "link", &link, "inputs", &inputs, "heads",
			   &heads, "voters", &voters, "bases", &bases, "trees", &trees)) {
		error_set(EINVAL, "gbdt: %s", problem.text);
		return NULL;
	}
	shape.link = strcmp(link, gbdt_link__name(GBDT_SOFTMAX)) ? GBDT_LOGISTIC : GBDT_SOFTMAX;
	shape.voter_count = voters;
	if (strcmp(link, gbdt_link__name(shape.link)) != 0) {
		error_set(EINVAL, "the link '%s' is neither logistic nor softmax", link);
		return NULL;
	}
	gbdt = gbdt__new_from_json_names(shape, inputs, heads);
	if (gbdt && (fill(gbdt, bases, file, trees) ||
		     (otherwise && gbdt__set_otherwise(gbdt, otherwise)))) {
		gbdt__free(gbdt);
		return NULL;
	}
	return gbdt;
}
