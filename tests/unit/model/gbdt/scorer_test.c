#include <criterion/criterion.h>
#include <stdio.h>

#include "model/gbdt/gbdt.h"
#include "model/gbdt/score/kernel.h"
#include "model/gbdt/scorer.h"
#include "model/learn/random.h"
#include "util/error.h"

#define MAX_INPUTS 400
#define HEADS 3

struct forest {
	enum gbdt_link link;
	size_t inputs, voters, trees, depth;
	size_t levels; /* distinct values, shared by thresholds and rows so that they often tie */
};

static uint64_t random_state = 7;

static float random_value(const struct forest *forest)
{
	return (float)random_below(&random_state, forest->levels) - forest->levels / 2.0F;
}

static uint32_t grow_at_random(const struct forest *forest, struct gbdt_node *nodes, size_t *count,
			       size_t depth)
{
	size_t index = (*count)++;
	struct gbdt_node *node = &nodes[index];

	*node = (struct gbdt_node){ .input = GBDT_LEAF,
				    .value = (random_unit(&random_state) - 0.5) / 4 };
	if (!depth || !random_below(&random_state, 8))
		return index;
	node->input = random_below(&random_state, forest->inputs);
	node->threshold = random_value(forest);
	node->missing_left = random_below(&random_state, 2);
	node->left = grow_at_random(forest, nodes, count, depth - 1);
	node->right = grow_at_random(forest, nodes, count, depth - 1);
	return index;
}

static struct gbdt *plant(const struct forest *forest)
{
	static char texts[MAX_INPUTS][24];
	static struct gbdt_node nodes[1 << 10];
	const char *names[MAX_INPUTS];
	struct gbdt *gbdt;

	for (size_t i = 0; i < MAX_INPUTS; i++) {
		snprintf(texts[i], sizeof(texts[i]), "%zu", i);
		names[i] = texts[i];
	}
	gbdt = gbdt__new(&(struct gbdt_shape){ forest->link, forest->inputs, HEADS, forest->voters,
					       names, names });
	for (size_t i = 0; i < HEADS * forest->voters; i++)
		gbdt->bases[i] = random_unit(&random_state);
	for (size_t i = 0; i < forest->trees; i++) {
		size_t count = 0;

		grow_at_random(forest, nodes, &count, forest->depth);
		cr_assert_eq(gbdt__add_tree(gbdt, i % (HEADS * forest->voters), nodes, count), 0);
	}
	return gbdt;
}

static void random_row(const struct forest *forest, float *row)
{
	static const float odd[] = { NAN, NAN, INFINITY, -INFINITY };

	for (size_t i = 0; i < forest->inputs; i++)
		row[i] = random_below(&random_state, 8) ? random_value(forest)
							: odd[random_below(&random_state, 4)];
}

/* The reference, which shares no code with the scorer. */
static double walked_odds(const struct gbdt *gbdt, const float *row, size_t output)
{
	double odds = gbdt->bases[output];

	for (size_t i = 0; i < gbdt->tree_count; i++) {
		const struct gbdt_node *root = gbdt->nodes + gbdt->trees[i].root, *node = root;

		if (gbdt->trees[i].output != output)
			continue;
		while (node->input != GBDT_LEAF) {
			float value = row[node->input];

			node = root +
			       (value < node->threshold || (isnan(value) && node->missing_left)
					? node->left
					: node->right);
		}
		odds += node->value;
	}
	return odds;
}

static double walked_probability(const struct gbdt *gbdt, const float *row, size_t head)
{
	double sum = 0;

	for (size_t first = 0; first < gbdt->voter_count * HEADS; first += HEADS) {
		double own = exp(walked_odds(gbdt, row, first + head)), all = own + 1;

		if (gbdt->link == GBDT_SOFTMAX) {
			all = 0;
			for (size_t i = 0; i < HEADS; i++)
				all += exp(walked_odds(gbdt, row, first + i));
		}
		sum += own / all;
	}
	return sum / gbdt->voter_count;
}

/* Returns the pages that the forest needed. */
static size_t check_every_path(struct forest forest)
{
	struct gbdt *gbdt = plant(&forest);
	struct gbdt_scorer *scorer = gbdt__lower(gbdt);
	float row[MAX_INPUTS], scores[HEADS], others[HEADS];
	struct gbdt_steps paths[GBDT_MAX_PATHS];
	size_t path_count = gbdt_paths(paths), pages = scorer->page_count;

	for (size_t i = 0; i < 200; i++) {
		random_row(&forest, row);
		gbdt_scorer__score(scorer, row, scores);
		for (size_t head = 0; head < HEADS; head++)
			cr_assert_float_eq(scores[head], walked_probability(gbdt, row, head), 2e-6);
		for (size_t path = 0; path < path_count; path++) {
			gbdt_score(scorer, paths[path], row, others);
			cr_assert_arr_eq(others, scores, sizeof(scores), "%s", paths[path].name);
		}
	}
	gbdt_scorer__free(scorer);
	gbdt__free(gbdt);
	return pages;
}

Test(gbdt_scorer, every_path_agrees_with_a_plain_walk_at_every_depth)
{
	for (size_t depth = 0; depth <= GBDT_BLOCK_DEPTH + 2; depth++)
		check_every_path((struct forest){ depth % 2, 20, 1, 100, depth, 40 });
}

Test(gbdt_scorer, an_input_may_have_more_thresholds_than_a_slot_holds)
{
	check_every_path((struct forest){ GBDT_LOGISTIC, 2, 1, 600, 4, 1000 });
}

Test(gbdt_scorer, a_model_may_have_more_inputs_than_a_page_holds)
{
	cr_assert_gt(check_every_path((struct forest){ GBDT_SOFTMAX, MAX_INPUTS, 1, 300, 4, 50 }),
		     1);
}

Test(gbdt_scorer, voters_are_averaged)
{
	check_every_path((struct forest){ GBDT_SOFTMAX, 10, 4, 120, 3, 20 });
}

Test(gbdt_scorer, a_model_without_trees_scores_its_bases)
{
	cr_assert_eq(check_every_path((struct forest){ GBDT_LOGISTIC, 1, 1, 0, 0, 1 }), 0);
}

Test(gbdt_scorer, contributions_add_up_to_the_log_odds)
{
	struct forest forest = { GBDT_LOGISTIC, 5, 1, 60, 7, 20 };
	struct gbdt *gbdt = plant(&forest);
	struct gbdt_scorer *scorer = gbdt__lower(gbdt);
	float row[5], contributions[5];

	for (size_t i = 0; i < 60; i++) {
		double odds;

		random_row(&forest, row);
		odds = gbdt_scorer__explain(scorer, row, i % HEADS, contributions);
		for (size_t input = 0; input < 5; input++)
			odds += contributions[input];
		cr_assert_float_eq(odds, walked_odds(gbdt, row, i % HEADS), 1e-5);
	}
	gbdt_scorer__free(scorer);
	gbdt__free(gbdt);
}

Test(gbdt_scorer, each_step_of_a_path_is_credited_to_the_input_it_tested)
{
	const struct gbdt_node nodes[] = {
		{ .input = 0, .threshold = 5, .left = 1, .right = 2, .value = 1, .gain = 3 },
		{ .input = GBDT_LEAF, .value = -1 },
		{ .input = 2, .threshold = 5, .left = 3, .right = 4, .value = 3, .gain = 1 },
		{ .input = GBDT_LEAF, .value = 2 },
		{ .input = GBDT_LEAF, .value = 4 },
	};
	struct gbdt *gbdt = plant(&(struct forest){ GBDT_LOGISTIC, 3, 1, 0, 0, 1 });
	struct gbdt_scorer *scorer;
	float found[3];

	gbdt__add_tree(gbdt, 1, nodes, 5);
	scorer = gbdt__lower(gbdt);
	gbdt_scorer__explain(scorer, (float[]){ 9, 9, 0 }, 1, found);
	cr_assert_arr_eq(found, ((float[]){ 2, 0, -1 }), sizeof(found));
	gbdt__importance(gbdt, found);
	cr_assert_arr_eq(found, ((float[]){ 0.75F, 0, 0.25F }), sizeof(found));
	gbdt_scorer__free(scorer);
	gbdt__free(gbdt);
}
