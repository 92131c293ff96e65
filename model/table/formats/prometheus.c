/* The answers of Prometheus's /api/v1/query_range and /api/v1/query, and promtool's bare list. */
#include <math.h>
#include <stdlib.h>

#include "model/table/formats/formats.h"
#include "model/table/formats/json_list.h"
#include "model/table/read/cell.h"
#include "util/error.h"
#include "util/json.h"

#define FAILURE_MARK "\"errorType\""

#define NAME_LABEL "__name__"

static bool is_bare_list(const struct grid *grid)
{
	return grid->text[strspn(grid->text, " \t\n")] == '[' &&
	       grid__head_has(grid, "\"metric\"") && grid__head_has(grid, "\"values\"");
}

bool prometheus_recognises(const struct grid *grid)
{
	struct json_cursor cursor = { grid, grid->text };

	return !grid->separator && (is_bare_list(grid) || grid__head_has(grid, "\"errorType\"") ||
				    json_cursor__seek(&cursor, "resultType"));
}

static int alphabetically(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void print_name(FILE *out, json_t *labels, const char **keys)
{
	const char *key, *metric = json_text_at(labels, NAME_LABEL);
	size_t count = 0;
	json_t *value;

	json_object_foreach(labels, key, value)
		if (strcmp(key, NAME_LABEL) != 0)
			keys[count++] = key;
	qsort(keys, count, sizeof(*keys), alphabetically);
	fputs(*metric || count ? metric : "value", out);
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%c%s=\"%s\"%s", i ? ',' : '{', keys[i], json_text_at(labels, keys[i]),
			i + 1 == count ? "}" : "");
}

/* Named as in a query: `node_load1{instance="a"}`. */
static struct series *find_series(struct pivot *pivot, json_t *labels)
{
	const char **keys = calloc(json_object_size(labels) + 1, sizeof(*keys));
	struct series *series = NULL;
	char *name = NULL;
	size_t size;
	FILE *out = keys ? open_memstream(&name, &size) : NULL;

	if (out)
		print_name(out, labels, keys);
	if (!out || fclose(out))
		error_no_memory();
	else
		series = pivot__series(pivot, name, "metric");
	free(name);
	free(keys);
	return series;
}

static int add_sample(struct pivot *pivot, struct series *series, const json_t *pair)
{
	const json_t *time = json_array_get(pair, 0), *value = json_array_get(pair, 1);
	const char *text = json_string_value(value);
	struct quantity number = { json_is_number(value) ? json_number_value(value) : NAN, NULL };

	if (text && cell_quantity(text, '.', &number))
		text = NULL;
	else if (text)
		number.value = NAN;
	if (!json_is_number(time) || !value || (text && !cell_is_no_number(text)))
		return error_set(EINVAL, "%s: a sample of '%s' is not a time and a number",
				 pivot->converter.table->source, series->name);
	return pivot__add_number(pivot, series, timestamp_from_epoch(json_number_value(time)),
				 number.value);
}

static int add_result(json_t *result, void *context)
{
	const json_t *samples = json_object_get(result, "values");
	const json_t *only = json_object_get(result, "value");
	json_t *labels = json_object_get(result, "metric");
	struct pivot *pivot = context;
	struct series *series;
	int err = 0;

	if (!json_is_object(labels) || (!json_is_array(samples) && !only))
		return error_set(EINVAL,
				 "%s: a result has no 'metric' and 'values'; query for series of "
				 "numbers, not for a scalar, a native histogram or log lines",
				 pivot->converter.table->source);
	series = find_series(pivot, labels);
	if (!series)
		return error_known_negative(-errno);
	for (size_t i = 0; !err && i < json_array_size(samples); i++)
		err = add_sample(pivot, series, json_array_get(samples, i));
	return err || !only ? err : add_sample(pivot, series, only);
}

static int check_failure(struct json_cursor *cursor)
{
	json_t *reason;
	int err;

	if (!json_cursor__seek(cursor, "error"))
		return 0;
	reason = json_cursor__take(cursor);
	err = error_set(EINVAL, "%s holds a Prometheus query that failed: %s", cursor->grid->source,
			json_string_value(reason) ?: "");
	json_decref(reason);
	return err;
}

/* As promtool writes them. */
static int read_lists(struct json_cursor *cursor, struct pivot *pivot)
{
	int err = 0;

	while (!err && cursor->at[strspn(cursor->at, " \t\n")])
		err = json_cursor__each(cursor, add_result, pivot);
	return err;
}

/* Several answers may follow each other, and one that failed has no result. */
int prometheus_read(struct grid *grid, struct pivot *pivot)
{
	struct json_cursor cursor = { grid, grid->text }, done = cursor;
	int err = 0;

	if (is_bare_list(grid))
		return read_lists(&cursor, pivot);
	for (; !err && json_cursor__seek(&cursor, "result"); done = cursor) {
		if (memmem(done.at, cursor.at - done.at, FAILURE_MARK, strlen(FAILURE_MARK)))
			err = check_failure(&done);
		err = err ?: json_cursor__each(&cursor, add_result, pivot);
	}
	return err ?: check_failure(&cursor);
}
