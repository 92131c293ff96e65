#include "model/table/read/grid.h"

#include <csv.h>
#include <stdlib.h>

#include "model/table/read/screen.h"
#include "model/table/writer.h"
#include "util/array.h"
#include "util/error.h"

#define PARSE_STEP (1 << 16)
#define NO_BREAK_SPACE "\xc2\xa0"

struct splitter {
	struct grid *grid;
	char *end; /* cells are written back over the text that libcsv has consumed */
	struct grid_row row;
	bool row_has_text;
	bool has_quotes;
	uint32_t line;
	int err;
};

static size_t space_at(const char *text, size_t length)
{
	if (*text == ' ' || *text == '\t')
		return 1;
	return length >= 2 && !memcmp(text, NO_BREAK_SPACE, 2) ? 2 : 0;
}

static bool starts_formula(const char *text, size_t length)
{
	while (length && strchr(FORMULA_BLANKS, *text)) {
		text++;
		length--;
	}
	return length && strchr(FORMULA_STARTS, *text);
}

/* libcsv trims only unquoted cells, and only ASCII spaces. */
static const char *trim(const char *text, size_t *length)
{
	size_t space;

	while (*length && (space = space_at(text, *length))) {
		text += space;
		*length -= space;
	}
	while (*length && space_at(text + *length - 1, 1))
		--*length;
	while (*length >= 2 && space_at(text + *length - 2, 2) == 2)
		*length -= 2;
	if (*length && text[0] == '\'' && starts_formula(text + 1, *length - 1)) {
		text++;
		--*length;
	}
	return text;
}

static void on_cell(void *data, size_t length, void *context)
{
	struct splitter *splitter = context;
	const char *text = data;

	if (splitter->err)
		return;
	for (size_t i = 0; splitter->has_quotes && i < length; i++)
		splitter->line += text[i] == '\n';
	/* The screen has seen the text, but not as UTF-8, and a file can change after that. */
	if (++splitter->row.count > TABLE_MAX_COLUMNS)
		splitter->err = refuse_wide_row(splitter->grid->source, splitter->row.line);
	else if (length > TABLE_MAX_CELL_BYTES)
		splitter->err = refuse_long_cell(splitter->grid->source, splitter->row.line,
						 splitter->row.count);
	text = trim(text, &length);
	if (length)
		memcpy(splitter->end, text, length);
	splitter->end[length] = '\0';
	splitter->end += length + 1;
	splitter->row_has_text |= length > 0;
}

static void on_row(int terminator, void *context)
{
	struct splitter *splitter = context;
	struct grid *grid = splitter->grid;

	(void)terminator;
	if (!splitter->err && splitter->row_has_text) {
		splitter->err =
			array_reserve(&grid->rows, &grid->row_capacity, grid->row_count + 1);
		if (!splitter->err)
			grid->rows[grid->row_count++] = splitter->row;
	}
	splitter->row = (struct grid_row){ .cells = splitter->end, .line = ++splitter->line };
	splitter->row_has_text = false;
}

static int split(struct grid *grid, size_t size)
{
	struct splitter splitter = { .grid = grid,
				     .end = grid->text,
				     .row = { .cells = grid->text, .line = 1 },
				     .has_quotes = memchr(grid->text, '"', size),
				     .line = 1 };
	struct csv_parser parser;

	csv_init(&parser, CSV_REPALL_NL);
	csv_set_delim(&parser, grid->separator);
	csv_set_blk_size(&parser, PARSE_STEP);
	for (size_t done = 0; done < size && !splitter.err; done += PARSE_STEP) {
		size_t step = size - done < PARSE_STEP ? size - done : PARSE_STEP;

		if (csv_parse(&parser, grid->text + done, step, on_cell, on_row, &splitter) != step)
			splitter.err = error_no_memory();
	}
	/* A quote inside a cell is text, but one that is never closed has swallowed rows. */
	csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
	if (!splitter.err && csv_fini(&parser, on_cell, on_row, &splitter))
		splitter.err =
			error_set(EINVAL, "%s: line %u, column %u: the quote is never closed",
				  grid->source, splitter.row.line, splitter.row.count + 1);
	csv_free(&parser);
	return splitter.err;
}

static int grid__take(struct grid *grid, struct whole_file *file)
{
	int err = whole_file__make_text(file, grid->source);

	grid->text = file->data;
	if (err)
		return err;
	grid->cut_short = file->cut_short;
	while (file->cut_short && file->size && file->data[file->size - 1] != '\n')
		file->data[--file->size] = '\0';
	grid->last_line_open = file->size && file->data[file->size - 1] != '\n';
	return split(grid, file->size);
}

int grid__read(struct grid *grid, const char *path, size_t limit)
{
	struct table_screen screen = { .source = path_display_name(path) };
	struct whole_file file;
	int err = whole_file__read_screened(&file, path, limit, table_screen__take, &screen);

	*grid = (struct grid){ .source = screen.source, .separator = screen.separator };
	return err ? err : grid__take(grid, &file);
}

int grid__parse(struct grid *grid, const char *source, const void *data, size_t size)
{
	struct whole_file file = { .data = calloc(1, size + 1), .size = size };
	struct table_screen screen = { .source = source };
	int err;

	*grid = (struct grid){ .source = source, .text = file.data };
	if (!file.data)
		return error_no_memory();
	memcpy(file.data, data, size);
	err = table_screen__take(&screen, file.data, size);
	grid->separator = screen.separator;
	return err ? err : grid__take(grid, &file);
}

void grid__release(struct grid *grid)
{
	free(grid->rows);
	free(grid->text);
}

const char *grid_row__cell(const struct grid_row *row, size_t index)
{
	const char *cell = row->cells;

	if (index >= row->count)
		return "";
	while (index--)
		cell = cell_after(cell);
	return cell;
}

size_t grid_row__extent(const struct grid_row *row)
{
	const char *cell = row->cells;
	size_t extent = 0;

	for (size_t i = 0; i < row->count; i++, cell = cell_after(cell))
		if (*cell)
			extent = i + 1;
	return extent;
}
