/* A table's rows in the order in which they happened, group by group. */
#pragma once

#include "model/learn/rows/window.h"
#include "model/table/table.h"

struct row_order_entry {
	uint32_t row;
	uint32_t group; /* numbered by first appearance */
	double time;
};

struct row_order {
	size_t group_count;
	size_t count;
	struct row_order_entry entries[];
};

/*
 * `group` may be NULL. A group whose times repeat or are missing, as when several runs follow each
 * other, keeps the file's order. Release the result with free().
 */
struct row_order *row_order__new(const struct table *table, const struct column *group);

/*
 * Write a column, or its trailing statistic if window->rows is above 1: entry i goes to
 * out[slots[i]], unless that slot is ROW_NONE.
 */
void row_order__fill(const struct row_order *order, const double *numbers,
		     const struct window_feature *window, const size_t *slots, float *out);

/* A cell of any kind as text, which may be in `buffer`; NULL where it is missing. */
#define CELL_TEXT_MAX 32
const char *cell_as_text(const struct column *column, size_t row, char buffer[CELL_TEXT_MAX]);
