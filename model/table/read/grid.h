/* A delimited file split into rows of trimmed cells, before anything is known of their meaning. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "util/whole_file.h"

struct grid_row {
	const char *cells; /* one string after another; step with cell_after() */
	uint32_t count;
	uint32_t line;
};

struct grid {
	const char *source; /* for messages; borrowed */
	char *text;
	char separator;
	struct grid_row *rows; /* without the empty ones */
	size_t row_count;
	size_t row_capacity;
	bool cut_short;	     /* the gzip stream had no end; its unfinished line was left out */
	bool last_line_open; /* nothing ends the last line */
};

/* Release the grid whether or not these succeed. */
int grid__read(struct grid *grid, const char *path, size_t limit);
int grid__parse(struct grid *grid, const char *source, const void *data, size_t size);
void grid__release(struct grid *grid);

/* The cell at `index`, or "" past the end of the row. */
const char *grid_row__cell(const struct grid_row *row, size_t index);

/* The count of cells up to the last one that is not empty. */
size_t grid_row__extent(const struct grid_row *row);

static inline const char *cell_after(const char *cell)
{
	return cell + strlen(cell) + 1;
}
