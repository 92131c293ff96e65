#include <criterion/criterion.h>
#include <string.h>

#include "model/learn/random.h"
#include "model/tan/tan.h"
#include "util/error.h"

#define WIDTH 12

static const char *const names[WIDTH] = {
	"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"
};

static struct dataset *empty_dataset(size_t rows, size_t width)
{
	struct dataset *dataset = dataset__new(rows, names, width);

	cr_assert_eq(dataset__add_states(dataset), 0);
	return dataset;
}

/* Standard normal noise, with every third row violating. */
static struct dataset *noise(size_t rows, size_t width)
{
	struct dataset *dataset = empty_dataset(rows, width);
	uint64_t seed = 7;

	for (size_t i = 0; i < rows * width; i++)
		dataset->values[i] = random_normal(&seed);
	for (size_t row = 0; row < rows; row++)
		dataset->labels[row] = LABEL(row % 3 == 0);
	return dataset;
}

/* Half of the violations raise c, and the other half h. */
static struct dataset *two_causes(void)
{
	struct dataset *dataset = noise(600, WIDTH);

	for (size_t row = 0; row < dataset->rows; row += 3)
		dataset__column(dataset, row % 2 ? 2 : 7)[row] += 8;
	return dataset;
}

static struct tan *train(const struct dataset *dataset, struct tan_opts opts)
{
	struct tan *tan = tan__train(dataset, &opts);

	cr_assert_not_null(tan, "%s", error_message());
	return tan;
}

static double score(const struct tan *tan, const float *row, size_t width, float *weights)
{
	struct tan_scorer scorer;

	tan__lower(tan, names, width, &scorer);
	return tan_scorer__score(&scorer, row, weights);
}

static int place_of(const struct tan *tan, const char *name)
{
	for (size_t i = 0; i < tan->metric_count; i++)
		if (!strcmp(tan->metrics[i].name, name))
			return i;
	return TAN_NONE;
}

static const char *parent_of(const struct tan *tan, const char *name)
{
	int parent = tan->metrics[place_of(tan, name)].parent;

	return parent == TAN_NONE ? "" : tan->metrics[parent].name;
}

/* Compliant: a ~ N(0, 1), b ~ N(a, 1). Violating: a ~ N(4, 4), b ~ N(10 - a / 2, 9). */
static struct tan *worked_example(double prior)
{
	static const float values[] = { -1, 1, -1, 1, 2, 6, 2, 6, 0, 2, -2, 0, 12, 10, 6, 4 };
	struct dataset *dataset = empty_dataset(8, 2);
	struct tan *tan;

	memcpy(dataset->values, values, sizeof(values));
	for (size_t row = 0; row < 8; row++)
		dataset->labels[row] = LABEL(row >= 4);
	tan = train(dataset, (struct tan_opts){ .forced = names,
						.forced_count = 2,
						.prior = prior,
						.transform = TAN_TRANSFORM_NONE,
						.variance_floor = 1e-9 });
	dataset__free(dataset);
	return tan;
}

Test(tan, matches_a_case_worked_on_paper)
{
	struct tan *tan = worked_example(0.2);
	double a = -log(2) - 0.5 + 2, b = -log(3) - 2 + 0.5;
	float weights[TAN_MAX_METRICS] = { 0 };

	cr_assert_float_eq(tan->metrics[1].given[TAN_VIOLATING].intercept, 10, 1e-5);
	cr_assert_float_eq(tan->metrics[1].given[TAN_VIOLATING].slope, -0.5, 1e-5);
	cr_assert_float_eq(tan->metrics[1].given[TAN_VIOLATING].variance, 9, 1e-5);
	cr_assert_float_eq(score(tan, (float[]){ 2, 3 }, 2, weights), a + b + log(0.25), 1e-4);
	cr_assert_float_eq(weights[0], a, 1e-4);
	cr_assert_float_eq(weights[1], b, 1e-4);
	tan__free(tan);
}

Test(tan, scores_what_is_present)
{
	struct tan *tan = worked_example(0);
	float weights[TAN_MAX_METRICS] = { 0 };

	/* Alone, b is N(0, 2) or N(8, 10). */
	cr_assert_float_eq(score(tan, (float[]){ NAN, 3 }, 2, weights), -log(5) / 2 + 1, 1e-4);
	cr_assert_eq(weights[0], 0);
	cr_assert_float_eq(score(tan, (float[]){ 2 }, 1, NULL), -log(2) + 1.5, 1e-4);
	cr_assert_eq(score(tan, (float[]){ NAN, NAN }, 2, NULL), 0);
	tan__free(tan);
}

Test(tan, holds_values_to_the_range_that_it_saw)
{
	struct tan *tan = worked_example(0);

	cr_assert_eq(score(tan, (float[]){ INFINITY, -1e30f }, 2, NULL),
		     score(tan, (float[]){ 6, -2 }, 2, NULL));
	tan__free(tan);
}

Test(tan, finds_where_the_densities_cross)
{
	struct tan *tan = worked_example(0);
	struct tan_range ranges[TAN_MAX_RANGES];

	/* 3x^2 + 8x - 16 - 8 ln 2 = 0; its other root is below any value seen. */
	cr_assert_eq(tan__violating_ranges(tan, 0, ranges), 1);
	cr_assert_float_eq(ranges[0].low, (-8 + sqrt(64 + 12 * (16 + 8 * log(2)))) / 6, 1e-4);
	cr_assert(isinf(ranges[0].high));
	tan__free(tan);
}

/* b and c follow a, and d follows c. */
static struct dataset *branching(void)
{
	struct dataset *dataset = noise(900, 4);
	float *a = dataset__column(dataset, 0), *b = dataset__column(dataset, 1);
	float *c = dataset__column(dataset, 2), *d = dataset__column(dataset, 3);

	for (size_t row = 0; row < dataset->rows; row++) {
		a[row] += row % 3 == 0;
		b[row] += a[row];
		c[row] += (row % 3 ? 1 : -2) * a[row];
		d[row] += c[row];
	}
	return dataset;
}

static const struct tan_opts all_four = { .forced = names,
					  .forced_count = 4,
					  .transform = TAN_TRANSFORM_NONE };

static double joint_density(const struct tan *tan, int state, const float *row)
{
	double density = 1;

	for (size_t i = 0; i < tan->metric_count; i++) {
		const struct tan_metric *metric = &tan->metrics[i];
		double above =
			metric->parent < 0 ? 0 : row[*tan->metrics[metric->parent].name - 'a'];
		double error = row[*metric->name - 'a'] - metric->given[state].intercept -
			       metric->given[state].slope * above;

		density *= exp(-error * error / 2 / metric->given[state].variance) /
			   sqrt(metric->given[state].variance);
	}
	return density;
}

Test(tan, marginalises_a_gap_as_integration_does)
{
	struct dataset *dataset = branching();
	struct tan *tan = train(dataset, all_four);

	for (int gap = 0; gap < 4; gap++) {
		float row[] = { 0.5f, 1.5f, -1, 0.25f };
		double mass[TAN_STATES] = { 0 };

		for (int step = -2000; step <= 2000; step++) {
			row[gap] = step / 128.0f;
			for (int state = 0; state < TAN_STATES; state++)
				mass[state] += joint_density(tan, state, row);
		}
		row[gap] = NAN;
		cr_assert_float_eq(score(tan, row, 4, NULL), log(mass[1] / mass[0]), 1e-6);
	}
	tan__free(tan);
	dataset__free(dataset);
}

Test(tan, recovers_the_tree_unless_an_edge_is_fixed)
{
	struct dataset *dataset = branching();
	struct tan_opts opts = all_four;
	struct tan *learned = train(dataset, opts), *fixed;

	cr_assert_str_eq(parent_of(learned, "b"), "a");
	cr_assert_str_eq(parent_of(learned, "c"), "a");
	cr_assert_str_eq(parent_of(learned, "d"), "c");

	opts.edges = &(struct tan_edge){ "d", "a" };
	opts.edge_count = 1;
	fixed = train(dataset, opts);
	cr_assert_str_eq(parent_of(fixed, "a"), "d");
	cr_assert_str_eq(parent_of(fixed, "b"), "a");
	tan__free(learned);
	tan__free(fixed);
	dataset__free(dataset);
}

Test(tan, selects_the_causes_among_noise_and_gaps)
{
	struct dataset *dataset = two_causes();
	float row[WIDTH] = { [7] = 8 }, weights[TAN_MAX_METRICS] = { 0 };
	struct tan *tan;

	for (size_t i = 0; i < dataset->rows * WIDTH; i += 17)
		dataset->values[i] = NAN;
	tan = train(dataset, (struct tan_opts){ 0 });
	cr_assert_eq(tan->metric_count, 2);
	cr_assert(place_of(tan, "c") >= 0 && place_of(tan, "h") >= 0);
	cr_assert_gt(score(tan, row, WIDTH, weights), 0);
	cr_assert_gt(weights[place_of(tan, "h")], weights[place_of(tan, "c")]);
	tan__free(tan);

	tan = train(dataset, (struct tan_opts){ .banned = &names[2], .banned_count = 1 });
	cr_assert_eq(place_of(tan, "c"), TAN_NONE);
	tan__free(tan);
	dataset__free(dataset);
}

Test(tan, validation_is_not_flattered_by_selection)
{
	struct dataset *dataset = noise(900, WIDTH);
	double accuracy = 0;

	cr_assert_eq(tan__validate(dataset, NULL, NULL, &accuracy), 0);
	cr_assert_float_eq(accuracy, 0.5, 0.05);
	dataset__free(dataset);
}

Test(tan, takes_logs_only_where_they_help_in_any_unit)
{
	struct dataset *skewed = noise(900, 1), *level = noise(900, 1);
	struct tan *large, *small, *plain;

	for (size_t row = 0; row < 900; row++) {
		skewed->values[row] = exp(2 * skewed->values[row] + 4 * (row % 3 == 0));
		level->values[row] += 2 * (row % 3 == 0);
	}
	large = train(skewed, (struct tan_opts){ 0 });
	for (size_t row = 0; row < 900; row++)
		skewed->values[row] *= 0x1p-30f;
	small = train(skewed, (struct tan_opts){ 0 });
	cr_assert_gt(small->metrics[0].log_scale, 0);
	cr_assert_float_eq(small->selection_accuracy, large->selection_accuracy, 1e-9);

	plain = train(level, (struct tan_opts){ 0 });
	cr_assert_eq(plain->metrics[0].log_scale, 0);
	tan__free(large);
	tan__free(small);
	tan__free(plain);
	dataset__free(skewed);
	dataset__free(level);
}

Test(tan, floors_constant_copied_and_empty_metrics)
{
	struct dataset *dataset = noise(300, 4);
	struct tan_opts opts = { .forced = names,
				 .forced_count = 4,
				 .transform = TAN_TRANSFORM_LOG,
				 .log_scale = 0.01,
				 .min_deviation = 0.3 };
	float weights[TAN_MAX_METRICS] = { 0 };
	struct tan *tan;

	for (size_t row = 0; row < 300; row++) {
		float share = row % 3 ? 0 : 0.2 + 0.02 * dataset->values[row];

		dataset__column(dataset, 0)[row] = dataset__column(dataset, 1)[row] = share;
		dataset__column(dataset, 2)[row] = 5;
		dataset__column(dataset, 3)[row] = NAN;
	}
	tan = train(dataset, opts);
	cr_assert_float_eq(tan->metrics[0].given[TAN_COMPLIANT].variance, 0.09, 0.005);
	cr_assert_lt(score(tan, (float[]){ 0.002f, 0.002f, 900, 900 }, 4, weights), 0);
	cr_assert_float_eq(weights[place_of(tan, "c")], 0, 1e-6);
	cr_assert_float_eq(weights[place_of(tan, "d")], 0, 1e-6);
	cr_assert_gt(score(tan, (float[]){ 0.15f, 0.15f, 5, NAN }, 4, NULL), 0);
	tan__free(tan);
	dataset__free(dataset);
}

Test(tan, is_the_same_on_any_thread_count_and_after_saving)
{
	struct dataset *dataset = two_causes();
	struct tan *one = train(dataset, (struct tan_opts){ .threads = 1 });
	struct tan *many = train(dataset, (struct tan_opts){ .threads = 5 });
	json_t *first = tan__to_json(one), *second = tan__to_json(many);
	struct tan *loaded = tan__from_json(second);
	float row[WIDTH] = { [2] = 1.5f, [7] = 3 };

	cr_assert(json_equal(first, second));
	cr_assert_eq(score(loaded, row, WIDTH, NULL), score(one, row, WIDTH, NULL));
	json_decref(first);
	json_decref(second);
	tan__free(one);
	tan__free(many);
	tan__free(loaded);
	dataset__free(dataset);
}

static void assert_refused(const struct dataset *dataset, struct tan_opts opts, const char *reason)
{
	cr_assert_null(tan__train(dataset, &opts));
	cr_assert_not_null(strstr(error_message(), reason), "%s", error_message());
}

Test(tan, explains_what_it_cannot_learn)
{
	static const struct tan_edge edges[] = { { "a", "b" }, { "b", "a" }, { "c", "a" } };
	struct dataset *dataset = noise(30, 3), *blank = noise(30, 0), *tiny = noise(6, 3);

	assert_refused(dataset, (struct tan_opts){ .edges = edges, .edge_count = 2 }, "cycle");
	assert_refused(dataset, (struct tan_opts){ .edges = edges + 1, .edge_count = 2 },
		       "one parent");
	assert_refused(dataset, (struct tan_opts){ .forced = names, .forced_count = 4 },
		       "'d' is not");
	assert_refused(dataset,
		       (struct tan_opts){ .forced = names, .forced_count = 2, .max_metrics = 1 },
		       "at most 1");
	assert_refused(blank, (struct tan_opts){ 0 }, "no metric");
	assert_refused(tiny, (struct tan_opts){ 0 }, "4 compliant and 2 violating");
	dataset__free(dataset);
	dataset__free(blank);
	dataset__free(tiny);
}

Test(tan, its_logarithm_agrees_with_the_c_librarys)
{
	for (int step = -2000; step < 7000; step++) {
		float value = exp(step / 100.0);
		double exact = log1p(value * 3.0);

		cr_assert_float_eq(tan_transform(value, 3), exact, 2e-7 * (1 + exact));
		cr_assert_eq(tan_transform(-value, 3), -tan_transform(value, 3));
		cr_assert_eq(tan_transform(value, 0), value);
	}
	cr_assert_eq(tan_transform(0, 3), 0);
	cr_assert(isnan(tan_transform(NAN, 3)) && isnan(tan_transform(-NAN, 3)));
}
