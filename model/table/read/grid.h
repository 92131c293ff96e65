/* A file split into rows of trimmed cells, before anything is known of their meaning. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "util/whole_file.h"

#define GRID_HEAD_BYTES 4096

struct grid_row {
	const char *cells; /* one string after another; step with cell_after() */
	uint32_t count;
	uint32_t line;
};

struct grid {
	const char *source; /* for messages; borrowed */
	char *text;
	size_t size;
	char separator;	       /* 0 in JSON */
	struct grid_row *rows; /* without the empty ones */
	size_t row_count;
	size_t row_capacity;
	bool cut_short;	     /* the gzip stream had no end; its unfinished line was left out */
	bool last_line_open; /* nothing ends the last line */
};

/* Take in the text. Release the grid whether or not these succeed. `encoding` may be NULL. */
int grid__read(struct grid *grid, const char *path, size_t limit, const char *encoding);
int grid__parse(struct grid *grid, const char *source, const void *data, size_t size,
		const char *encoding);

/* Whether `mark` is in the head of the text, before that is split. */
bool grid__head_has(const struct grid *grid, const char *mark);

/* Make the rows, at the separator or at runs of blanks. They are written over the text. */
int grid__split(struct grid *grid);
int grid__split_words(struct grid *grid);

void grid__release(struct grid *grid);

/* The error for a row that does not fit its header. */
int grid__refuse_width(const struct grid *grid, const struct grid_row *row,
		       const struct grid_row *header);

/* The cell at `index`, or "" past the end of the row. */
const char *grid_row__cell(const struct grid_row *row, size_t index);

/* The count of cells up to the last one that is not empty. */
size_t grid_row__extent(const struct grid_row *row);

/* The place of the first cell that cell_is_named() by one of `words`, or -1. */
int grid_row__find(const struct grid_row *row, const char *words);

/* The cells from `first` on, as a row. */
struct grid_row grid_row__from(const struct grid_row *row, size_t first);

/* Up to `count` cells from `first` on, with a space between each two. Returns `out`. */
char *grid_row__join(const struct grid_row *row, size_t first, size_t count, char *out,
		     size_t size);

static inline const char *cell_after(const char *cell)
{
	return cell + strlen(cell) + 1;
}
