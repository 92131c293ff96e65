#include <criterion/criterion.h>

#include "model/learn/parallel.h"
#include "util/error.h"

#define SIDE 20

static int visit_cell(void *row, size_t column, unsigned int worker)
{
	((int *)row)[column] += 1 + worker;
	return 0;
}

static int visit_row(void *cells, size_t row, unsigned int worker)
{
	return worker < 4 ? parallel_for(SIDE, 4, visit_cell, (int *)cells + row * SIDE) : -ERANGE;
}

Test(parallel, visits_each_index_once_and_does_not_nest_threads)
{
	int cells[SIDE * SIDE] = { 0 };

	cr_assert_eq(parallel_for(SIDE, 4, visit_row, cells), 0);
	for (int i = 0; i < SIDE * SIDE; i++)
		cr_assert_eq(cells[i], 1);
}

static int fail_from_seven(void *context, size_t index, unsigned int worker)
{
	(void)context;
	(void)worker;
	return index < 7 ? 0 : error_set(EDOM, "index %zu", index);
}

Test(parallel, reports_the_first_failure_on_the_callers_thread)
{
	cr_assert_eq(parallel_for(100, 8, fail_from_seven, NULL), -EDOM);
	cr_assert_str_eq(error_message(), "index 7");
}
