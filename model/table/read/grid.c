#include "model/table/read/grid.h"

#include <csv.h>
#include <stdlib.h>

#include "model/base/array.h"
#include "model/base/error.h"
#include "model/table/writer.h"

#define SAMPLE_LINES 100
#define PARSE_STEP (1 << 16)
/* Titles, repeated headers and sadf's sections come on top of the table's own rows. */
#define MAX_GRID_ROWS (TABLE_MAX_ROWS + 1000)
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

/* Count the separators outside quotes on the line at `text`, and move past it. */
static size_t count_on_line(const char **text, char separator)
{
	const char *at = *text;
	bool quoted = false;
	size_t count = 0;

	for (; *at && *at != '\n'; at++) {
		quoted ^= *at == '"';
		count += !quoted && *at == separator;
	}
	*text = at + strspn(at, "\n");
	return count;
}

/* The most lines that `separator` splits into equally many cells. */
static size_t agreeing_lines(const char *text, char separator)
{
	size_t counts[SAMPLE_LINES], lines = 0, best = 0;

	while (*text && lines < SAMPLE_LINES)
		counts[lines++] = count_on_line(&text, separator);
	for (size_t i = 0; i < lines; i++) {
		size_t agreeing = 0;

		for (size_t j = 0; counts[i] && j < lines; j++)
			agreeing += counts[j] == counts[i];
		best = agreeing > best ? agreeing : best;
	}
	return best;
}

static char guess_separator(const char *text)
{
	size_t best = 0;
	char chosen = ',';

	/* sadf's sections differ in width, so their lines do not agree. */
	if (memmem(text, strnlen(text, PARSE_STEP), "# hostname;", strlen("# hostname;")))
		return ';';
	/* The comma loses ties, because it also appears inside numbers and sentences. */
	for (const char *each = "\t;|,"; *each; each++) {
		size_t lines = agreeing_lines(text, *each);

		if (lines > best) {
			best = lines;
			chosen = *each;
		}
	}
	return chosen;
}

static size_t space_at(const char *text, size_t length)
{
	if (*text == ' ' || *text == '\t')
		return 1;
	return length >= 2 && !memcmp(text, NO_BREAK_SPACE, 2) ? 2 : 0;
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
	if (*length >= 2 && text[0] == '\'' && strchr(FORMULA_STARTS, text[1])) {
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
	if (++splitter->row.count > TABLE_MAX_COLUMNS)
		splitter->err =
			error_set(EFBIG, "%s: line %u has more than the limit of %d columns",
				  splitter->grid->source, splitter->row.line, TABLE_MAX_COLUMNS);
	else if (length > TABLE_MAX_CELL_BYTES)
		splitter->err = error_set(
			EFBIG, "%s: line %u, column %u is longer than the limit of %d bytes",
			splitter->grid->source, splitter->row.line, splitter->row.count,
			TABLE_MAX_CELL_BYTES);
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
		if (grid->row_count == MAX_GRID_ROWS)
			splitter->err = error_set(EFBIG, "%s has more than the limit of %d rows",
						  grid->source, TABLE_MAX_ROWS);
		else
			splitter->err = array_reserve(&grid->rows, &grid->row_capacity,
						      grid->row_count + 1);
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
	grid->separator = guess_separator(file->data);
	return split(grid, file->size);
}

int grid__read(struct grid *grid, const char *path)
{
	struct whole_file file;
	int err = whole_file__read(&file, path, TABLE_MAX_BYTES);

	*grid = (struct grid){ .source = path_display_name(path) };
	return err ? err : grid__take(grid, &file);
}

int grid__parse(struct grid *grid, const char *source, const void *data, size_t size)
{
	struct whole_file file = { .data = calloc(1, size + 1), .size = size };

	*grid = (struct grid){ .source = source };
	if (!file.data)
		return error_no_memory();
	memcpy(file.data, data, size);
	return grid__take(grid, &file);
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
