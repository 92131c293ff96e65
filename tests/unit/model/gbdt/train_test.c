#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "model/gbdt/scorer.h"
#include "model/gbdt/train.h"
#include "model/learn/random.h"
#include "util/array.h"
#include "util/error.h"

#define NOISY_ROWS 3000
#define NOISY_INPUTS 3

static const char *const names[] = { "a", "b", "c" };

/* One unshrunk, unsampled stump, small enough to work out on paper. */
static const struct gbdt_options stump = {
	.rounds = 1,
	.depth = 1,
	.rate = 1,
	.l2 = 1,
	.row_share = 1,
	.column_share = 1,
};

static struct gbdt *train(struct gbdt_data data, const struct gbdt_options *options)
{
	struct gbdt *gbdt;

	data.input_names = names;
	data.input_count = data.input_count ? data.input_count : 1;
	data.head_count = data.head_count ? data.head_count : 1;
	gbdt = gbdt__train(&data, options);
	cr_assert(gbdt, "%s", error_message());
	return gbdt;
}

static struct gbdt *train_column(const float *values, const int8_t *targets, size_t rows,
				 enum gbdt_use use, const struct gbdt_options *options)
{
	struct gbdt_head head = { .name = "y", .targets = targets, .uses = &use };

	return train((struct gbdt_data){ .row_count = rows, .values = values, .heads = &head },
		     options);
}

static float probability(const struct gbdt *gbdt, const float *row)
{
	struct gbdt_scorer *scorer = gbdt__lower(gbdt);
	float scores[3];

	gbdt_scorer__score(scorer, row, scores);
	gbdt_scorer__free(scorer);
	return scores[0];
}

/* Frees both. */
static bool same_model(struct gbdt *a, struct gbdt *b)
{
	json_t *first = gbdt__to_json(a), *second = gbdt__to_json(b);
	bool same = json_equal(first, second);

	json_decref(first);
	json_decref(second);
	gbdt__free(a);
	gbdt__free(b);
	return same;
}

static struct {
	float values[NOISY_ROWS][NOISY_INPUTS];
	int8_t targets[NOISY_ROWS];
	struct gbdt_head head;
	struct gbdt_data data;
} noisy;

/* The chance of the label rises and falls with a, and rises with b; c is noise. */
static void make_noisy(void)
{
	uint64_t random = 1;

	for (size_t row = 0; row < NOISY_ROWS; row++) {
		float *values = noisy.values[row];

		for (size_t i = 0; i < NOISY_INPUTS; i++)
			values[i] = random_unit(&random);
		noisy.targets[row] =
			random_unit(&random) < 0.3 + 0.3 * sin(9 * values[0]) + 0.4 * values[1];
	}
	noisy.head = (struct gbdt_head){ .name = "y", .targets = noisy.targets };
	noisy.data = (struct gbdt_data){ .row_count = NOISY_ROWS,
					 .input_count = NOISY_INPUTS,
					 .values = noisy.values[0],
					 .heads = &noisy.head };
}

TestSuite(gbdt_train, .init = make_noisy);

/* At p = 1/2 each side has G = -+1 and H = 1/2: the step is 1 / (1/2 + 1), the gain 1 / (3/2). */
Test(gbdt_train, a_stump_takes_the_newton_step_midway_between_values)
{
	struct gbdt *gbdt = train_column((float[]){ 1, 2, 10, 11 }, (int8_t[]){ 0, 0, 1, 1 }, 4,
					 GBDT_FREE, &stump);

	cr_assert_eq(gbdt->node_count, 3);
	cr_assert_eq(gbdt->bases[0], 0);
	cr_assert_eq(gbdt->nodes[0].threshold, 6);
	cr_assert_float_eq(gbdt->nodes[0].gain, 2.0 / 3, 1e-6);
	cr_assert_float_eq(gbdt->nodes[1].value, -2.0 / 3, 1e-6);
	cr_assert_float_eq(gbdt->nodes[2].value, 2.0 / 3, 1e-6);
	gbdt__free(gbdt);
}

Test(gbdt_train, the_second_tree_fits_what_the_first_left)
{
	struct gbdt_options options = stump;
	double miss = 1 / (1 + exp(1.0 / 3));
	struct gbdt *gbdt;

	options.rounds = 2;
	options.rate = 0.5;
	gbdt = train_column((float[]){ 1, 2, 10, 11 }, (int8_t[]){ 0, 0, 1, 1 }, 4, GBDT_FREE,
			    &options);
	cr_assert_float_eq(gbdt->nodes[5].value, 0.5 * 2 * miss / (2 * miss * (1 - miss) + 1),
			   1e-6);
	gbdt__free(gbdt);
}

/* At p = 1/3 a class's own row has G = -2/3 and H = 2/9 * 3/2, so its step is (2/3) / (1/3 + 1). */
Test(gbdt_train, softmax_takes_friedmans_step)
{
	struct gbdt_head heads[] = { { .name = "x", .targets = (int8_t[]){ 1, 0, 0 } },
				     { .name = "y", .targets = (int8_t[]){ 0, 1, 0 } },
				     { .name = "z", .targets = (int8_t[]){ 0, 0, 1 } } };
	struct gbdt_options options = stump;
	struct gbdt *gbdt;

	options.link = GBDT_SOFTMAX;
	gbdt = train((struct gbdt_data){ .row_count = 3,
					 .head_count = 3,
					 .values = (float[]){ 1, 2, 3 },
					 .heads = heads },
		     &options);
	cr_assert_float_eq(gbdt->nodes[1].value, 0.5, 1e-6);
	cr_assert_float_eq(gbdt->nodes[2].value, -0.4, 1e-6);
	gbdt__free(gbdt);
}

Test(gbdt_train, neighbouring_floats_and_infinities_are_parted)
{
	const float pairs[][2] = { { 1, nextafterf(1, 2) }, { 1, INFINITY }, { -INFINITY, 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		struct gbdt *gbdt =
			train_column(pairs[i], (int8_t[]){ 0, 1 }, 2, GBDT_FREE, &stump);

		cr_assert_lt(probability(gbdt, &pairs[i][0]), 0.5);
		cr_assert_gt(probability(gbdt, &pairs[i][1]), 0.5);
		gbdt__free(gbdt);
	}
}

Test(gbdt_train, a_gap_between_classes_is_found_among_more_values_than_bins)
{
	static float values[NOISY_ROWS];
	struct gbdt *gbdt;

	for (size_t edge = 1000; edge < 1020; edge++) {
		for (size_t row = 0; row < NOISY_ROWS; row++) {
			noisy.targets[row] = row >= edge;
			values[row] = row >= edge ? row + 99 : row;
		}
		gbdt = train_column(values, noisy.targets, NOISY_ROWS, GBDT_FREE, &stump);
		cr_assert_eq(gbdt->nodes[0].threshold, edge + 49);
		gbdt__free(gbdt);
	}
}

Test(gbdt_train, missing_values_take_the_branch_that_fits)
{
	const float values[] = { 1, 2, 8, 9, NAN, NAN };
	const int8_t targets[][6] = { { 0, 0, 1, 1, 1, 1 },
				      { 0, 0, 1, 1, 0, 0 },
				      { 0, 0, 0, 0, 1, 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		struct gbdt *gbdt = train_column(values, targets[i], 6, GBDT_FREE, &stump);

		for (size_t row = 0; row < 6; row++)
			cr_assert_eq(probability(gbdt, &values[row]) > 0.5, targets[i][row]);
		gbdt__free(gbdt);
	}
}

Test(gbdt_train, an_unseen_gap_follows_most_rows_but_never_raises_a_constrained_score)
{
	const float rising[] = { 1, 7, 8, 9 }, falling[] = { 9, 3, 2, 1 }, gap = NAN;
	const int8_t targets[] = { 0, 1, 1, 1 };
	struct gbdt *models[] = { train_column(rising, targets, 4, GBDT_FREE, &stump),
				  train_column(rising, targets, 4, GBDT_RISING, &stump),
				  train_column(falling, targets, 4, GBDT_FALLING, &stump) };

	cr_assert_eq(probability(models[0], &gap), probability(models[0], &rising[3]));
	cr_assert_eq(probability(models[1], &gap), probability(models[1], &rising[0]));
	cr_assert_eq(probability(models[2], &gap), probability(models[2], &falling[0]));
	for (size_t i = 0; i < ARRAY_SIZE(models); i++)
		gbdt__free(models[i]);
}

/* How often the score moves against `sign` as input a is swept, for many values of the others. */
static size_t count_reversals(enum gbdt_use use, int sign)
{
	enum gbdt_use uses[] = { use, GBDT_FREE, GBDT_FREE };
	struct gbdt_options options = gbdt_options__default();
	struct gbdt_scorer *scorer;
	size_t reversals = 0;
	struct gbdt *gbdt;

	options.column_share = 1;
	noisy.head.uses = uses;
	gbdt = train(noisy.data, &options);
	noisy.head.uses = NULL;
	scorer = gbdt__lower(gbdt);
	for (size_t i = 0; i < 50; i++) {
		float row[] = { 0, noisy.values[i][1], noisy.values[i][2] }, last = NAN, score;

		for (int step = 0; step <= 200; step++, last = score) {
			row[0] = step / 200.0F;
			gbdt_scorer__score(scorer, row, &score);
			reversals += sign * (score - last) < 0;
		}
	}
	gbdt_scorer__free(scorer);
	gbdt__free(gbdt);
	return reversals;
}

Test(gbdt_train, monotone_constraints_hold_against_the_data)
{
	cr_assert_gt(count_reversals(GBDT_FREE, 1), 0);
	cr_assert_gt(count_reversals(GBDT_FREE, -1), 0);
	cr_assert_eq(count_reversals(GBDT_RISING, 1), 0);
	cr_assert_eq(count_reversals(GBDT_FALLING, -1), 0);
}

Test(gbdt_train, each_head_sees_only_its_own_inputs)
{
	const enum gbdt_use uses[][NOISY_INPUTS] = { { GBDT_FREE },
						     { GBDT_UNUSED, GBDT_RISING, GBDT_FREE } };
	struct gbdt_head heads[] = { { "x", noisy.targets, uses[0], NULL },
				     { "y", noisy.targets, uses[1], NULL } };
	struct gbdt_data data = noisy.data;
	struct gbdt_scorer *scorer;
	bool used[NOISY_INPUTS];
	struct gbdt *gbdt;

	data.heads = heads;
	data.head_count = 2;
	gbdt = train(data, NULL);
	scorer = gbdt__lower(gbdt);
	for (size_t head = 0; head < 2; head++) {
		gbdt_scorer__used_inputs(scorer, head, used);
		for (size_t i = 0; i < NOISY_INPUTS; i++)
			cr_assert_eq(used[i], uses[head][i] != GBDT_UNUSED);
	}
	gbdt_scorer__free(scorer);
	gbdt__free(gbdt);
}

Test(gbdt_train, a_row_with_an_unknown_target_is_as_if_absent)
{
	const float values[] = { 1, 2, 10, 11, 3, 50 };
	const int8_t targets[] = { 0, 0, 1, 1, GBDT_TARGET_UNKNOWN, GBDT_TARGET_UNKNOWN };

	cr_assert(same_model(train_column(values, targets, 6, GBDT_FREE, &stump),
			     train_column(values, targets, 4, GBDT_FREE, &stump)));
}

Test(gbdt_train, a_weight_counts_as_copies_of_the_row)
{
	struct gbdt_head head = { .name = "y", .targets = (int8_t[]){ 0, 1, 1 } };
	struct gbdt_data weighted = { .row_count = 3,
				      .values = (float[]){ 1, 5, 0 },
				      .heads = &head,
				      .weights = (float[]){ 1, 3, 0 } };
	struct gbdt *a = train(weighted, &stump);
	struct gbdt *b = train_column((float[]){ 1, 5, 5, 5 }, (int8_t[]){ 0, 1, 1, 1 }, 4,
				      GBDT_FREE, &stump);

	for (size_t row = 0; row < 3; row++)
		cr_assert_float_eq(probability(a, &weighted.values[row]),
				   probability(b, &weighted.values[row]), 1e-6);
	gbdt__free(a);
	gbdt__free(b);
}

Test(gbdt_train, full_class_weights_even_out_the_prior)
{
	struct gbdt_options options = stump;
	struct gbdt *gbdt;

	options.class_weight = 1;
	gbdt = train_column((float[]){ 1, 1, 1, 1, 1 }, (int8_t[]){ 0, 0, 0, 0, 1 }, 5, GBDT_FREE,
			    &options);
	cr_assert_float_eq(probability(gbdt, (float[]){ 1 }), 0.5, 1e-6);
	gbdt__free(gbdt);
}

Test(gbdt_train, leaves_and_splits_keep_their_least_rows)
{
	const float values[] = { 1, 2, 3, 4, 5, 6 };
	const int8_t targets[] = { 1, 0, 0, 0, 0, 0 };
	struct gbdt_options options = stump;
	struct gbdt *gbdt;

	options.min_leaf_rows = 2;
	gbdt = train_column(values, targets, 6, GBDT_FREE, &options);
	cr_assert_eq(gbdt->nodes[0].threshold, 2.5);
	gbdt__free(gbdt);
	options.min_split_rows = 7;
	gbdt = train_column(values, targets, 6, GBDT_FREE, &options);
	cr_assert_eq(gbdt->node_count, 1);
	gbdt__free(gbdt);
}

Test(gbdt_train, early_stopping_keeps_the_best_round)
{
	static bool held_out[NOISY_ROWS];
	struct gbdt_options options = gbdt_options__default();
	struct gbdt *stopped;

	for (size_t row = 0; row < NOISY_ROWS; row++)
		held_out[row] = row % 3 == 0;
	noisy.data.held_out = held_out;
	options.rounds = 2000;
	options.patience = 10;
	stopped = train(noisy.data, &options);
	cr_assert(stopped->tree_count > 5 && stopped->tree_count < 500);
	options.rounds = stopped->tree_count;
	options.patience = 0;
	cr_assert(same_model(stopped, train(noisy.data, &options)));
}

/* Large enough for the threads to share single nodes, as they do when heads are few. */
Test(gbdt_train, the_seed_decides_the_model_and_the_threads_do_not)
{
	enum {
		ROWS = 12000,
		INPUTS = 50
	};
	static float values[ROWS * INPUTS];
	static int8_t targets[ROWS + 1];
	static char texts[INPUTS][8];
	const char *inputs[INPUTS];
	struct gbdt_head heads[] = { { .name = "x", .targets = targets },
				     { .name = "y", .targets = targets + 1 } };
	struct gbdt_data data = { .row_count = ROWS,
				  .input_count = INPUTS,
				  .head_count = 2,
				  .input_names = inputs,
				  .values = values,
				  .heads = heads };
	struct gbdt_options one = gbdt_options__default(), other;
	uint64_t random = 2;

	for (size_t i = 0; i < INPUTS; i++) {
		snprintf(texts[i], sizeof(texts[i]), "%zu", i);
		inputs[i] = texts[i];
	}
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		values[i] = random_unit(&random);
		targets[i / INPUTS] = values[i] > random_unit(&random);
	}
	one.rounds = 3;
	one.column_share = 0.9;
	one.threads = 1;
	for (other = one, other.threads = 2; other.threads <= 5; other.threads += 3)
		cr_assert(same_model(gbdt__train(&data, &one), gbdt__train(&data, &other)));
	other.seed = 1;
	cr_assert_not(same_model(gbdt__train(&data, &one), gbdt__train(&data, &other)));
}
