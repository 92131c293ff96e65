#include "model/table/read/grid.h"

#include <csv.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/table/read/cell.h"
#include "model/table/read/screen.h"
#include "model/table/writer.h"
#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

#define PARSE_STEP (1 << 16)
#define SPREADSHEET_MARKS "\",;"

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
		memmove(splitter->end, text, length);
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

int grid__split(struct grid *grid)
{
	size_t size = grid->size;
	struct splitter splitter = { .grid = grid,
				     .end = grid->text,
				     .row = { .cells = grid->text, .line = 1 },
				     .has_quotes = memchr(grid->text, '"', size),
				     .line = 1 };
	struct csv_parser parser;

	if (!grid->separator)
		return error_set(EINVAL, "%s is JSON; save it as CSV", grid->source);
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

/* A spreadsheet that saves such text as CSV puts its marks around the words. */
static void on_word(char *word, size_t length, struct splitter *splitter)
{
	size_t start = strspn(word, SPREADSHEET_MARKS);

	while (length > start && strchr(SPREADSHEET_MARKS, word[length - 1]))
		length--;
	if (length > start)
		on_cell(word + start, length - start, splitter);
}

int grid__split_words(struct grid *grid)
{
	struct splitter splitter = { .grid = grid,
				     .end = grid->text,
				     .row = { .cells = grid->text, .line = 1 },
				     .line = 1 };

	grid->separator = ' ';
	for (char *at = grid->text; (at = strstr(at, NO_BREAK_SPACE));)
		memset(at, ' ', strlen(NO_BREAK_SPACE));
	for (char *at = grid->text; !splitter.err && at <= grid->text + grid->size; at++) {
		size_t length = strcspn(at, " \t\n");
		bool ends_row = at[length] == '\n' || !at[length];

		on_word(at, length, &splitter);
		if (ends_row)
			on_row(0, &splitter);
		at += length;
	}
	return splitter.err;
}

static int grid__take(struct grid *grid, struct whole_file *file)
{
	int err = whole_file__make_text(file, grid->source);

	grid->text = file->data;
	if (err)
		return err;
	grid->cut_short = file->cut_short;
	while (file->cut_short && grid->separator && file->size &&
	       file->data[file->size - 1] != '\n')
		file->data[--file->size] = '\0';
	grid->last_line_open = file->size && file->data[file->size - 1] != '\n';
	grid->size = file->size;
	return 0;
}

/* For text that was not screened while it was read. */
static int screen_and_take(struct grid *grid, struct whole_file *file, const char *encoding)
{
	struct table_screen screen = { .source = grid->source };
	int err = encoding ? whole_file__decode(file, encoding, grid->source) : 0;

	grid->text = file->data;
	err = err ?: table_screen__take(&screen, file->data, file->size);
	grid->separator = screen.separator;
	return err ?: grid__take(grid, file);
}

int grid__read(struct grid *grid, const char *path, size_t limit, const char *encoding)
{
	struct table_screen screen = { .source = path_display_name(path) };
	struct whole_file file;
	int err = whole_file__read_screened(&file, path, limit,
					    encoding ? NULL : table_screen__take, &screen);

	*grid = (struct grid){ .source = screen.source, .separator = screen.separator };
	if (err)
		return err;
	return encoding ? screen_and_take(grid, &file, encoding) : grid__take(grid, &file);
}

int grid__parse(struct grid *grid, const char *source, const void *data, size_t size,
		const char *encoding)
{
	struct whole_file file = { .data = calloc(1, size + 1), .size = size };

	*grid = (struct grid){ .source = source };
	if (!file.data)
		return error_no_memory();
	memcpy(file.data, data, size);
	return screen_and_take(grid, &file, encoding);
}

bool grid__head_has(const struct grid *grid, const char *mark)
{
	return memmem(grid->text, strnlen(grid->text, GRID_HEAD_BYTES), mark, strlen(mark));
}

int grid__refuse_width(const struct grid *grid, const struct grid_row *row,
		       const struct grid_row *header)
{
	size_t width = grid_row__extent(header);

	return error_set(
		EINVAL,
		"%s: line %u, column %zu: the row has %u cells, but the header on line %u has %zu",
		grid->source, row->line, (row->count < width ? row->count : width) + 1, row->count,
		header->line, width);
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

int grid_row__find(const struct grid_row *row, const char *words)
{
	const char *cell = row->cells;

	for (size_t i = 0; i < row->count; i++, cell = cell_after(cell))
		if (cell_is_named(cell, words))
			return i;
	return -1;
}

struct grid_row grid_row__from(const struct grid_row *row, size_t first)
{
	return (struct grid_row){ grid_row__cell(row, first),
				  first < row->count ? row->count - first : 0, row->line };
}

char *grid_row__join(const struct grid_row *row, size_t first, size_t count, char *out, size_t size)
{
	struct grid_row rest = grid_row__from(row, first);
	const char *cell = rest.cells;
	size_t used = 0;

	*out = '\0';
	for (size_t i = 0; i < count && i < rest.count && used < size; i++, cell = cell_after(cell))
		used += snprintf(out + used, size - used, "%s%s", i ? " " : "", cell);
	return out;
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
