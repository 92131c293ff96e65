#include <math.h>
#include <stdlib.h>

#include "model/file/xgboost.h"
#include "util/error.h"

/* A tree is an object of arrays, each with an entry for every node. */
enum {
	LEFT,
	RIGHT,
	INPUT,
	CONDITION,
	DEFAULT_LEFT,
	COVER,
	LOSS_CHANGE,
	COLUMNS
};
static const char *const column_keys[COLUMNS] = {
	"left_children", "right_children", "split_indices", "split_conditions",
	"default_left",	 "sum_hessian",	   "loss_changes",
};

/* NaN unless the entry is a number or, as older releases write default_left, a truth value. */
static double entry(const json_t *column, double node)
{
	const json_t *value = node >= 0 && node < INT32_MAX ? json_array_get(column, node) : NULL;

	if (json_is_boolean(value))
		return json_is_true(value);
	return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool is_index(double number)
{
	return number >= 0 && number <= INT32_MAX && number == floor(number);
}

/* A split's value is for now the share of its rows that go left. */
static int read_node(struct gbdt_node *node, const json_t *const *columns, size_t index,
		     float weight)
{
	double fields[COLUMNS], left_share;

	for (size_t i = 0; i < COLUMNS; i++) {
		fields[i] = entry(columns[i], index);
		if (isnan(fields[i]))
			return error_set(EINVAL, "'%s' has no number for node %zu", column_keys[i],
					 index);
	}
	if (fields[LEFT] == -1) {
		*node = (struct gbdt_node){ .input = GBDT_LEAF,
					    .value = (float)fields[CONDITION] * weight };
		return 0;
	}
	if (!is_index(fields[LEFT]) || !is_index(fields[RIGHT]) || !is_index(fields[INPUT]))
		return error_set(EINVAL, "node %zu names a child or a feature that cannot exist",
				 index);
	left_share = entry(columns[COVER], fields[LEFT]) / fields[COVER];
	*node = (struct gbdt_node){
		.input = fields[INPUT],
		.threshold = fields[CONDITION],
		.left = fields[LEFT],
		.right = fields[RIGHT],
		.missing_left = fields[DEFAULT_LEFT] != 0,
		.value = left_share >= 0 && left_share <= 1 ? left_share : 0.5,
		.gain = fields[LOSS_CHANGE] / 2,
	};
	return 0;
}

/* In a tree that the model has taken in, children follow their parents. */
static void average_leaves(struct gbdt_node *nodes, size_t count)
{
	while (count--) {
		struct gbdt_node *node = &nodes[count];

		if (node->input != GBDT_LEAF)
			node->value = node->value * nodes[node->left].value +
				      (1 - node->value) * nodes[node->right].value;
	}
}

static int check_kind(const json_t *tree)
{
	const json_t *types = json_object_get(tree, "split_type");
	const char *leaf_size = json_string_value(
		json_object_get(json_object_get(tree, "tree_param"), "size_leaf_vector"));

	if (leaf_size && strtol(leaf_size, NULL, 10) > 1)
		return error_set(ENOTSUP, "vector leaves (multi_output_tree) are not supported; "
					  "train with multi_strategy one_output_per_tree");
	for (size_t i = 0; i < json_array_size(types); i++)
		if (entry(types, i) == 1)
			return error_set(ENOTSUP, "categorical splits are not supported; "
						  "train with the categories encoded as numbers");
	return 0;
}

int gbdt__add_xgboost_tree(struct gbdt *gbdt, size_t output, const json_t *tree, float weight)
{
	size_t count, root = gbdt->node_count;
	const json_t *columns[COLUMNS];
	struct gbdt_node *nodes;
	int err = check_kind(tree);

	for (size_t i = 0; i < COLUMNS; i++)
		columns[i] = json_object_get(tree, column_keys[i]);
	count = json_array_size(columns[LEFT]);
	nodes = calloc(count + 1, sizeof(*nodes));
	if (!nodes)
		return error_no_memory();
	for (size_t i = 0; i < count && !err; i++)
		err = read_node(&nodes[i], columns, i, weight);
	if (!err)
		err = gbdt__add_tree(gbdt, output, nodes, count);
	if (!err)
		average_leaves(gbdt->nodes + root, gbdt->node_count - root);
	free(nodes);
	return err;
}
