/* Decide what a column of cells holds, and append it to a table. */
#pragma once

#include "model/table/read/grid.h"
#include "model/table/table.h"

/* The cells of one column, one for each row of the table. */
struct raw_column {
	const char *name;
	size_t position; /* in the file, from 1 */
	const char **cells;
	const uint32_t *lines;
	bool is_time; /* whatever its name */
};

struct converter {
	struct table *table;
	struct timestamp_opts times;
	char decimal; /* the mark that the file's first rows show, or 0 */
};

void converter__init(struct converter *converter, struct table *table, const struct grid *grid,
		     const struct timestamp_opts *times);
int converter__add(struct converter *converter, const struct raw_column *raw);

/* Each of these fills `values` and returns 1, or returns 0 if the column holds something else. */
int converter__numbers(struct converter *converter, const struct raw_column *raw, double *values);
int converter__times(struct converter *converter, const struct raw_column *raw, double *values);

/* Turn a time column's plain numbers into seconds since the epoch. */
void converter__scale_epoch(struct converter *converter, struct column *column);

bool is_time_name(const char *name);

/* An error about one cell, with its file, line and column. */
int converter__refuse(const struct converter *converter, const struct raw_column *raw, size_t row,
		      const char *reason);
