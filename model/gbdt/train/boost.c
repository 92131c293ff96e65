/* The rounds of boosting: one tree for each head, on a fresh draw of rows and inputs. */
#include <stdlib.h>

#include "model/gbdt/score/kernel.h"
#include "model/gbdt/train/loss.h"
#include "model/learn/random.h"
#include "util/error.h"

struct scratch {
	moments *derivatives;
	uint32_t *rows; /* those drawn from the front, the others from the back */
	uint32_t *inputs;
};

struct booster {
	struct gbdt *gbdt;
	struct loss loss;
	struct input_bins *bins;
	unsigned round;
	unsigned head_threads;
	struct scratch scratch[PARALLEL_MAX_THREADS];
	size_t tree_room;
	struct gbdt_node *nodes; /* this round's trees, tree_room apart */
	size_t *node_counts;
};

struct gbdt_options gbdt_options__default(void)
{
	return (struct gbdt_options){
		.link = GBDT_LOGISTIC,
		.rounds = 150,
		.depth = 3,
		.rate = 0.15,
		.l2 = 1,
		.min_leaf_weight = 1,
		.row_share = 0.6,
		.column_share = 0.25,
		.min_columns = 8,
		.class_weight = 1,
	};
}

/* Rows that the head leaves out are on neither list. Returns where the undrawn rows begin. */
static size_t draw_rows(const struct loss *loss, size_t head, uint64_t *random,
			struct growth *growth)
{
	const float *weights = loss->weights + head * loss->count;
	size_t undrawn = loss->count;

	for (size_t i = 0; i < loss->count; i++) {
		bool drawn =
			i < loss->training_count && random_unit(random) < loss->options->row_share;

		if (weights[i] > 0)
			growth->rows[drawn ? growth->row_count++ : --undrawn] = i;
	}
	return undrawn;
}

static size_t draw_inputs(const struct booster *booster, const enum gbdt_use *uses,
			  uint64_t *random, uint32_t *inputs)
{
	const struct gbdt_options *options = booster->loss.options;
	size_t count = 0, wanted;

	for (size_t i = 0; i < booster->gbdt->input_count; i++)
		if ((!uses || uses[i] != GBDT_UNUSED) && input_bins__vary(&booster->bins[i]))
			inputs[count++] = i;
	wanted = ceil(count * options->column_share);
	if (wanted < options->min_columns)
		wanted = count < options->min_columns ? count : options->min_columns;
	for (size_t i = 0; wanted < count && i < wanted; i++) {
		size_t other = i + random_below(random, count - i);
		uint32_t drawn = inputs[other];

		inputs[other] = inputs[i];
		inputs[i] = drawn;
	}
	return wanted;
}

/* A threshold may lie inside a bin that no drawn row was in, so these rows go by their values. */
static void score_undrawn(const struct loss *loss, const struct growth *growth, size_t first)
{
	for (size_t i = first; i < loss->count; i++) {
		const struct gbdt_node *node = growth->nodes;
		size_t row = loss->rows[growth->rows[i]];

		while (node->input != GBDT_LEAF)
			node = growth->nodes +
			       gbdt_child(node, gbdt_data__value(loss->data, row, node->input));
		growth->odds[growth->rows[i]] += node->value;
	}
}

static int grow_head(void *context, size_t head, unsigned worker)
{
	struct booster *booster = context;
	const struct loss *loss = &booster->loss;
	struct scratch *scratch = &booster->scratch[worker];
	uint64_t random = loss->options->seed;
	struct growth growth = {
		.rules.options = loss->options,
		.bins = booster->bins,
		.uses = loss->data->heads[head].uses,
		.inputs = scratch->inputs,
		.derivatives = scratch->derivatives,
		.rows = scratch->rows,
		.odds = loss->odds + head * loss->count,
		.nodes = booster->nodes + head * booster->tree_room,
	};
	size_t undrawn;
	int err;

	/* Each tree has a stream of its own, so that the order of the threads does not matter. */
	random = random_next(&random) + (uint64_t)booster->round * GBDT_MAX_OUTPUTS + head;
	random = random_next(&random);
	growth.input_count = draw_inputs(booster, growth.uses, &random, scratch->inputs);
	undrawn = draw_rows(loss, head, &random, &growth);
	loss__derive(loss, head, growth.rows, growth.row_count, scratch->derivatives,
		     &growth.rules);
	err = growth__run(&growth);
	if (!err)
		score_undrawn(loss, &growth, undrawn);
	booster->node_counts[head] = growth.node_count;
	return err;
}

static int run_round(struct booster *booster)
{
	size_t heads = booster->gbdt->head_count;
	int err = parallel_for(heads, booster->head_threads, grow_head, booster);

	for (size_t head = 0; head < heads && !err; head++)
		err = gbdt__add_tree(booster->gbdt, head,
				     booster->nodes + head * booster->tree_room,
				     booster->node_counts[head]);
	loss__update(&booster->loss);
	return err;
}

static int run_rounds(struct booster *booster)
{
	const struct loss *loss = &booster->loss;
	const struct gbdt_options *options = loss->options;
	bool may_stop = options->patience && loss->count > loss->training_count;
	struct gbdt *gbdt = booster->gbdt;
	size_t best_rounds = 0, best_nodes = 0;
	double least_loss = INFINITY;

	loss__update(&booster->loss);
	while (booster->round < options->rounds) {
		double held_out = 0;
		int err = run_round(booster);

		if (err)
			return err;
		progress__report(options->progress, "boosting", ++booster->round, options->rounds);
		for (size_t head = 0; head < gbdt->head_count; head++)
			held_out += loss__held_out(loss, head);
		if (!may_stop || held_out < least_loss) {
			least_loss = held_out;
			best_rounds = booster->round;
			best_nodes = gbdt->node_count;
		} else if (booster->round - best_rounds >= options->patience) {
			break;
		}
	}
	gbdt->tree_count = best_rounds * gbdt->head_count;
	gbdt->node_count = best_nodes;
	return 0;
}

static int allocate(struct booster *booster)
{
	const struct gbdt_options *options = booster->loss.options;
	size_t heads = booster->gbdt->head_count, rows = booster->loss.count;
	unsigned threads = parallel_threads(options->threads);

	/* Too few heads to go round share the threads within each tree instead. */
	booster->head_threads = heads >= threads ? threads : 1;
	for (size_t i = 0; i < booster->head_threads; i++) {
		struct scratch *scratch = &booster->scratch[i];

		scratch->derivatives = calloc(rows, sizeof(*scratch->derivatives));
		scratch->rows = calloc(rows, sizeof(*scratch->rows));
		scratch->inputs = calloc(booster->gbdt->input_count, sizeof(*scratch->inputs));
		if (!scratch->derivatives || !scratch->rows || !scratch->inputs)
			return error_no_memory();
	}
	booster->tree_room = (size_t)2 << options->depth;
	booster->nodes = calloc(heads * booster->tree_room, sizeof(*booster->nodes));
	booster->node_counts = calloc(heads, sizeof(*booster->node_counts));
	if (!booster->nodes || !booster->node_counts)
		return error_no_memory();
	booster->bins = input_bins__new(booster->loss.data, booster->loss.rows,
					booster->loss.training_count, threads);
	return booster->bins ? 0 : -ENOMEM;
}

static int boost(struct gbdt *gbdt, const struct gbdt_data *data,
		 const struct gbdt_options *options)
{
	struct booster booster = { .gbdt = gbdt };
	int err = loss__init(&booster.loss, data, options, gbdt->bases);

	if (!err)
		err = allocate(&booster);
	if (!err)
		err = run_rounds(&booster);
	for (size_t i = 0; i < booster.head_threads; i++) {
		free(booster.scratch[i].derivatives);
		free(booster.scratch[i].rows);
		free(booster.scratch[i].inputs);
	}
	free(booster.nodes);
	free(booster.node_counts);
	input_bins__free(booster.bins);
	loss__release(&booster.loss);
	return err;
}

static int check(const struct gbdt_data *data, const struct gbdt_options *options)
{
	if (options->depth < 1 || options->depth > GBDT_MAX_DEPTH)
		return error_set(EINVAL, "the depth must be 1 to %d", GBDT_MAX_DEPTH);
	if (options->rounds < 1 || options->rounds > GBDT_MAX_ROUNDS)
		return error_set(EINVAL, "the rounds must be 1 to %d", GBDT_MAX_ROUNDS);
	if (!(options->rate > 0 && options->row_share > 0 && options->column_share > 0 &&
	      options->column_share <= 1))
		return error_set(EINVAL,
				 "the rate must be above 0, and a share above 0 and at most 1");
	if (!data->head_count || data->head_count > GBDT_MAX_OUTPUTS)
		return error_set(EINVAL, "a model needs 1 to %d labels", GBDT_MAX_OUTPUTS);
	if (options->link == GBDT_SOFTMAX && data->head_count < 2)
		return error_set(EINVAL, "softmax needs two labels or more");
	if (data->row_count > GBDT_MAX_ROWS)
		return error_set(E2BIG, "at most %d rows can be trained on", GBDT_MAX_ROWS);
	return 0;
}

static struct gbdt *new_model(const struct gbdt_data *data, enum gbdt_link link)
{
	const char *head_names[data->head_count];

	for (size_t head = 0; head < data->head_count; head++)
		head_names[head] = data->heads[head].name;
	return gbdt__new(&(struct gbdt_shape){
		.link = link,
		.input_count = data->input_count,
		.head_count = data->head_count,
		.voter_count = 1,
		.input_names = data->input_names,
		.head_names = head_names,
	});
}

struct gbdt *gbdt__train(const struct gbdt_data *data, const struct gbdt_options *options)
{
	struct gbdt_options chosen = options ? *options : gbdt_options__default();
	struct gbdt *gbdt = check(data, &chosen) ? NULL : new_model(data, chosen.link);

	if (gbdt && boost(gbdt, data, &chosen)) {
		gbdt__free(gbdt);
		return NULL;
	}
	return gbdt;
}
