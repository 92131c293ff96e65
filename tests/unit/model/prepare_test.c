#include "model/prepare/prepare.h"

#include <criterion/criterion.h>
#include <math.h>

#include "util/array.h"

#define PIVOT 10

static const char *const names[] = { "a", "b", "c", "d" };

/* Types of these sizes, in which `a` is the row's number and `b` is twice that. */
static struct dataset *with_types(const size_t *sizes, size_t count)
{
	struct dataset *dataset;
	size_t rows = 0;

	for (size_t type = 0; type < count; type++)
		rows += sizes[type];
	dataset = dataset__new(rows, names, 2);
	for (size_t type = 0, row = 0; type < count; type++) {
		for (size_t i = 0; i < sizes[type]; i++, row++) {
			dataset->labels[row] = LABEL(type);
			dataset__column(dataset, 0)[row] = row;
			dataset__column(dataset, 1)[row] = 2 * row;
		}
	}
	return dataset;
}

Test(prepare, drops_rows_without_a_label_or_with_too_many_gaps)
{
	static const size_t present[] = { 4, 3, 2, 4 };
	struct dataset *dataset = dataset__new(4, names, 4), *kept;
	size_t origins[4];

	for (size_t row = 0; row < 4; row++) {
		dataset->labels[row] = row < 3;
		for (size_t feature = 0; feature < present[row]; feature++)
			dataset__column(dataset, feature)[row] = 1;
	}
	kept = prepare_drop(dataset, PREPARE_MAX_MISSING_SHARE, origins);
	cr_assert_eq(kept->rows, 2);
	cr_assert(origins[0] == 0 && origins[1] == 1);
	dataset__free(kept);
	dataset__free(dataset);
}

Test(prepare, fills_from_the_same_type_or_else_from_all)
{
	static const float given[] = { 1, 2, 9, NAN, 100, NAN, NAN };
	static const float filled[][3] = {
		[FILL_MEAN] = { 4, 100, 28 }, [FILL_MEDIAN] = { 2, 100, 5.5 }
	};

	for (enum fill_method method = FILL_MEAN; method <= FILL_MEDIAN; method++) {
		struct dataset *dataset = with_types((size_t[]){ 4, 2, 1 }, 3);
		float *values = dataset__column(dataset, 0);

		memcpy(values, given, sizeof(given));
		cr_assert_eq(prepare_fill(dataset, method), 0);
		cr_expect_eq(values[3], filled[method][0]);
		cr_expect_eq(values[5], filled[method][1]);
		cr_expect_eq(values[6], filled[method][2]);
		dataset__free(dataset);
	}
}

Test(prepare, combinations_are_balanced_and_subsets_disjoint)
{
	static const size_t sizes[] = { 3, 1, PIVOT, 4 * PIVOT, 7 * PIVOT };
	struct dataset *dataset = with_types(sizes, ARRAY_SIZE(sizes));
	struct balancer *balancer = balancer__new(dataset, 1);
	struct row_origin origins[5 * PIVOT];
	size_t uses[124] = { 0 };

	cr_assert_eq(balancer__combinations(balancer), 28);
	cr_assert_eq(balancer__rows(balancer), ARRAY_SIZE(origins));
	for (size_t combination = 0; combination < 28; combination++) {
		struct dataset *balanced = balancer__dataset(balancer, combination, origins);

		for (size_t type = 0; type < ARRAY_SIZE(sizes); type++)
			cr_assert_eq(dataset__support(balanced, type), PIVOT);
		for (size_t row = 0; row < balanced->rows; row++)
			uses[origins[row].row] += !origins[row].synthetic;
		dataset__free(balanced);
	}
	for (size_t row = 0; row < dataset->rows; row++)
		cr_assert_eq(uses[row], row < 14 ? 28 : row < 54 ? 28 / 4 : 28 / 7);
	balancer__free(balancer);
	dataset__free(dataset);
}

Test(prepare, synthetic_rows_lie_between_near_neighbours)
{
	struct dataset *dataset = with_types((size_t[]){ 50, 200 }, 2);
	struct balancer *balancer = balancer__new(dataset, 1);
	struct row_origin origins[400];
	struct dataset *balanced = balancer__dataset(balancer, 0, origins);
	size_t fractions = 0;

	for (size_t row = 0; row < balanced->rows; row++) {
		float a = dataset__column(balanced, 0)[row];

		if (!origins[row].synthetic)
			continue;
		cr_assert(a >= 0 && a <= 49 && fabsf(a - origins[row].row) <= 5);
		cr_assert_float_eq(dataset__column(balanced, 1)[row], 2 * a, 1e-4);
		fractions += a != floorf(a);
	}
	cr_assert_eq(fractions, 150);
	dataset__free(balanced);
	balancer__free(balancer);
	dataset__free(dataset);
}
