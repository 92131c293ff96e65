#include "model/table/join.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/table/time_index.h"
#include "util/array.h"
#include "util/error.h"

/* Epoch seconds in a double are exact only to a fraction of this. */
#define TIME_RESOLUTION 1e-6

struct joiner {
	struct table *result;
	const struct table *first;
	struct time_index base;
	double tolerance;
	size_t *rows; /* for each row of the result, the row of the table at hand */
};

/* The median distance between distinct times; 0 if there is only one. */
static int usual_step(const struct time_index *by_time, double *step)
{
	double *steps = calloc(by_time->count, sizeof(*steps));
	size_t count = 0;

	if (!steps)
		return error_no_memory();
	for (size_t i = 1; i < by_time->count; i++)
		if (time_index__at(by_time, i) > time_index__at(by_time, i - 1))
			steps[count++] =
				time_index__at(by_time, i) - time_index__at(by_time, i - 1);
	array_sort(steps, count);
	*step = steps[count ? (count - 1) / 2 : 0];
	free(steps);
	return 0;
}

static size_t nearest_row(const struct time_index *by_time, double time, double tolerance)
{
	size_t place = time_index__seek(by_time, time);

	if (place == by_time->count || (place && time - time_index__at(by_time, place - 1) <=
							 time_index__at(by_time, place) - time))
		place--;
	if (fabs(time_index__at(by_time, place) - time) > tolerance + TIME_RESOLUTION)
		return ROW_NONE;
	return by_time->rows[place];
}

static void warn_of_repeats(struct table *result, const struct time_index *by_time,
			    const char *source)
{
	char text[TIMESTAMP_TEXT_MAX];

	for (size_t i = 1; i < by_time->count; i++) {
		if (time_index__at(by_time, i) == time_index__at(by_time, i - 1)) {
			table__warn(result, "%s has several rows at %s; only one is used", source,
				    timestamp_format(text, time_index__at(by_time, i)));
			return;
		}
	}
}

static int match_rows(struct joiner *joiner, struct join_input *input,
		      const struct time_index *other)
{
	double tolerance = joiner->tolerance, own = 0, base = 0;

	if (isnan(tolerance)) {
		if (usual_step(other, &own) || usual_step(&joiner->base, &base))
			return -ENOMEM;
		tolerance = fmax(own, base) / 2;
	}
	warn_of_repeats(joiner->result, other, input->table->source);
	input->matched = 0;
	for (size_t i = 0; i < joiner->base.count; i++) {
		joiner->rows[i] = nearest_row(other, time_index__at(&joiner->base, i), tolerance);
		input->matched += joiner->rows[i] != ROW_NONE;
	}
	if (input->matched)
		return 0;
	return error_set(EINVAL, "no time in %s (%s) is within %g s of one in %s (%s)",
			 input->table->source, TIME_INDEX_RANGE(other), tolerance,
			 joiner->first->source, TIME_INDEX_RANGE(&joiner->base));
}

static int copy_columns(struct table *result, const struct join_input *input, const size_t *rows)
{
	const struct table *table = input->table;
	int err = 0;

	for (size_t i = 0; !err && i < table->column_count; i++) {
		const struct column *column = &table->columns[i], *taken;
		char *name;

		/* A recording's `format` is its version, which says nothing of the joined table. */
		if (column == table__time(table) ||
		    (!strcmp(column->name, "format") && column->kind == COLUMN_NUMBER))
			continue;
		if (asprintf(&name, "%s%s%s", input->prefix, *input->prefix ? "." : "",
			     column->name) < 0)
			return error_no_memory();
		taken = table__find(result, name);
		if (taken && !strcmp(taken->name, name))
			err = error_set(EEXIST, "two columns would be called '%s'; %s", name,
					"give each table its own prefix");
		else
			err = table__copy_column(result, name, column, rows);
		free(name);
	}
	return err;
}

static int add_other(struct joiner *joiner, struct join_input *input)
{
	struct time_index other;
	int err = time_index__init(&other, input->table);

	if (!err)
		err = match_rows(joiner, input, &other);
	time_index__release(&other);
	return err ? err : copy_columns(joiner->result, input, joiner->rows);
}

static int add_first(struct joiner *joiner, struct join_input *input)
{
	int err = time_index__init(&joiner->base, input->table);

	if (err)
		return err;
	input->matched = joiner->base.count;
	joiner->rows = calloc(joiner->base.count, sizeof(*joiner->rows));
	joiner->result = table__new("the joined table", joiner->base.count);
	if (!joiner->rows || !joiner->result)
		return error_no_memory();
	if (joiner->base.count < input->table->rows)
		table__warn(joiner->result, "%zu rows of %s have no time and are left out",
			    input->table->rows - joiner->base.count, input->table->source);
	err = table__copy_column(joiner->result, "time", table__time(input->table),
				 joiner->base.rows);
	return err ? err : copy_columns(joiner->result, input, joiner->base.rows);
}

struct table *table__join(struct join_input *inputs, size_t count, double tolerance)
{
	struct joiner joiner = { .first = inputs[0].table, .tolerance = tolerance };
	int err = add_first(&joiner, &inputs[0]);

	for (size_t i = 1; !err && i < count; i++)
		err = add_other(&joiner, &inputs[i]);
	time_index__release(&joiner.base);
	free(joiner.rows);
	if (!err)
		return joiner.result;
	table__free(joiner.result);
	errno = -err;
	return NULL;
}
