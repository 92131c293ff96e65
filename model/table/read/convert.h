/* Decide what a column of cells holds, and append it to a table. */
#pragma once

#include "model/table/read/grid.h"
#include "model/table/table.h"

/* So many cells tell what a column holds. */
#define PROBED_ROWS 20

/* The cells of one column. */
struct raw_column {
	const char *name;
	size_t position; /* in the file, from 1 */
	const char **cells;
	uint32_t *lines;
	size_t rows;
	bool is_time;		 /* whatever its name */
	const struct unit *unit; /* from outside the cells and the name, or NULL */
};

/* Make room for a cell of each row of the grid. Release the column whether or not this succeeds. */
int raw_column__init(struct raw_column *raw, const struct grid *grid);
void raw_column__release(struct raw_column *raw);

struct converter {
	struct table *table;
	struct timestamp_opts times;
	char decimal; /* the mark that the file's first rows show, or 0 */
	bool zone_assumed;
	double previous_time; /* of converter__time(), or 0 */
};

/* Call this once the grid holds its data. */
void converter__find_decimal_mark(struct converter *converter, const struct grid *grid);

/* Append a column that has a cell for each row of the table. */
int converter__add(struct converter *converter, const struct raw_column *raw);
int converter__add_text(struct converter *converter, const struct raw_column *raw);

/* Each of these fills the column and returns 1, or returns 0 if the cells hold something else. */
int converter__numbers(struct converter *converter, const struct raw_column *raw,
		       struct column *column);
int converter__times(struct converter *converter, const struct raw_column *raw, double *values);

/* Learn from these dates whether day or month comes first, or refuse. `values` is scratch space. */
int converter__settle_order(struct converter *converter, const struct raw_column *raw,
			    double *values);

/* The next time of a file that is read line by line: a date, a time of day or an epoch count. */
int converter__time(struct converter *converter, const char *cell, size_t line, double *seconds);

/* Take the zone that a file's header names, or `otherwise` if the name is unknown. */
void converter__take_zone(struct converter *converter, const char *name,
			  const struct timestamp_opts *otherwise);

/* Turn a time column's plain numbers into seconds, unless they are durations. */
void converter__scale_epoch(struct converter *converter, const struct raw_column *raw,
			    struct column *column);

/* After the last column: merge a date with a time of day, or look for a column of epoch counts. */
void converter__settle_time(struct converter *converter);

bool is_time_name(const char *name);

/* As in `Time (UTC+2)` and `time_utc`, but not `outcome`. Another name changes nothing. */
void take_zone_of_name(const char *name, struct timestamp_opts *opts);

/* A name that may be a time's, if the values bear that out: `clock`, `created_at`, `t`. */
bool hints_at_time(const char *name);

/* An error about one cell, with its file, line and column. */
int converter__refuse(const struct converter *converter, const struct raw_column *raw, size_t row,
		      const char *reason);
