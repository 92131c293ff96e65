#include "model/learn/rows/row_order.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/error.h"

const char *cell_as_text(const struct column *column, size_t row, char buffer[CELL_TEXT_MAX])
{
	if (column->kind == COLUMN_TEXT)
		return column__text(column, row);
	if (isnan(column->numbers[row]))
		return NULL;
	snprintf(buffer, CELL_TEXT_MAX, "%.15g", column->numbers[row]);
	return buffer;
}

/* Rows that have no group form one together. */
static int number_groups(struct row_order *order, const struct column *group)
{
	json_t *numbers = json_object();
	int err = numbers ? 0 : error_no_memory();

	for (size_t row = 0; !err && row < order->count; row++) {
		char buffer[CELL_TEXT_MAX];
		const char *text = cell_as_text(group, row, buffer), *name = text ? text : "";

		if (!json_object_get(numbers, name) &&
		    json_object_set_new_nocheck(numbers, name,
						json_integer(json_object_size(numbers))))
			err = error_no_memory();
		order->entries[row].group = json_integer_value(json_object_get(numbers, name));
	}
	if (json_object_size(numbers))
		order->group_count = json_object_size(numbers);
	json_decref(numbers);
	return err;
}

static int by_group_and_row(const void *left, const void *right)
{
	const struct row_order_entry *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	return (a->row > b->row) - (a->row < b->row);
}

static int by_time(const void *left, const void *right)
{
	const struct row_order_entry *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time);
}

static void order_group(struct row_order_entry *entries, size_t count)
{
	bool rising = true, distinct = true;

	for (size_t i = 0; i < count; i++) {
		if (isnan(entries[i].time))
			return;
		rising &= !i || entries[i].time >= entries[i - 1].time;
	}
	if (rising)
		return;
	qsort(entries, count, sizeof(*entries), by_time);
	for (size_t i = 1; i < count; i++)
		distinct &= entries[i].time != entries[i - 1].time;
	if (!distinct)
		qsort(entries, count, sizeof(*entries), by_group_and_row);
}

struct row_order *row_order__new(const struct table *table, const struct column *group)
{
	struct row_order *order = calloc(1, sizeof(*order) + table->rows * sizeof(*order->entries));
	const struct column *time = table__time(table);
	struct row_order_entry *entries;

	if (!order) {
		error_no_memory();
		return NULL;
	}
	entries = order->entries;
	order->count = table->rows;
	order->group_count = 1;
	for (size_t row = 0; row < table->rows; row++)
		entries[row] = (struct row_order_entry){ row, 0, time ? time->numbers[row] : NAN };
	if (group) {
		if (number_groups(order, group)) {
			free(order);
			return NULL;
		}
		qsort(entries, table->rows, sizeof(*entries), by_group_and_row);
	}
	for (size_t start = 0, end = 0; start < table->rows; start = end) {
		while (end < table->rows && entries[end].group == entries[start].group)
			end++;
		order_group(entries + start, end - start);
	}
	return order;
}

void row_order__fill(const struct row_order *order, const double *numbers,
		     const struct window_feature *window, const size_t *slots, float *out)
{
	double recent[WINDOW_MAX_ROWS];
	size_t seen = 0;

	for (size_t i = 0; i < order->count; i++) {
		double number = numbers[order->entries[i].row];
		float value = number;

		if (window->rows > 1) {
			if (i && order->entries[i].group != order->entries[i - 1].group)
				seen = 0;
			recent[seen++ % window->rows] = number;
			value = window_summarise(window->statistic, recent,
						 seen < window->rows ? seen : window->rows);
		}
		/* Past a float's range there is nothing to learn from. */
		if (slots[i] != ROW_NONE)
			out[slots[i]] = isfinite(value) ? value : NAN;
	}
}
