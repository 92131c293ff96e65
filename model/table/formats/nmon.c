/* nmon's recordings: each row starts with its section and a tag, whose time is in a ZZZZ row. */
#include <jansson.h>
#include <stdio.h>

#include "model/table/formats/formats.h"
#include "model/table/read/cell.h"
#include "util/error.h"

#define TITLE_ROWS 5

enum {
	SECTION,
	TAG, /* or, in a section's header, its title */
	FIRST_FIELD
};

struct reader {
	struct pivot *pivot;
	const struct grid *grid;
	json_t *time_of_tag, *header_of_section; /* a header is an index into the grid's rows */
};

bool nmon_recognises(const struct grid *grid)
{
	for (size_t i = 0; i < grid->row_count && i < TITLE_ROWS; i++)
		if (!strcmp(grid->rows[i].cells, "AAA") &&
		    cell_is_one_of(grid_row__cell(&grid->rows[i], TAG),
				   "progname AIX OS boottime build command"))
			return true;
	return false;
}

static bool is_tag(const char *cell)
{
	return *cell == 'T' && cell[1] && !cell[1 + strspn(cell + 1, "0123456789")];
}

/* The others describe the host, or list processes. */
static bool is_measured(const char *section)
{
	return strncmp(section, "BBB", 3) != 0 &&
	       !cell_is_one_of(section, "AAA ZZZZ TOP UARG ERROR");
}

static int note_time(struct reader *reader, const struct grid_row *row)
{
	const char *tag = grid_row__cell(row, TAG);
	char text[2 * TIMESTAMP_TEXT_MAX];
	double time;
	int err;

	if (json_object_get(reader->time_of_tag, tag))
		return error_set(
			EINVAL,
			"%s: line %u: a second nmon recording starts; keep one in each file",
			reader->grid->source, row->line);
	snprintf(text, sizeof(text), "%s %s", grid_row__cell(row, FIRST_FIELD + 1),
		 grid_row__cell(row, FIRST_FIELD));
	err = converter__time(&reader->pivot->converter, text, row->line, &time);
	if (!err && json_object_set_new_nocheck(reader->time_of_tag, tag, json_real(time)))
		return error_no_memory();
	return err;
}

static int note_row(struct reader *reader, size_t index)
{
	const struct grid_row *row = &reader->grid->rows[index];

	if (!strcmp(row->cells, "ZZZZ"))
		return note_time(reader, row);
	if (is_measured(row->cells) && !is_tag(grid_row__cell(row, TAG)) &&
	    json_object_set_new_nocheck(reader->header_of_section, row->cells, json_integer(index)))
		return error_no_memory();
	return 0;
}

static int read_sample(struct reader *reader, const struct grid_row *row)
{
	const json_t *time = json_object_get(reader->time_of_tag, grid_row__cell(row, TAG));
	const json_t *index = json_object_get(reader->header_of_section, row->cells);
	const struct grid_row *header = &reader->grid->rows[json_integer_value(index)];
	const char *field = grid_row__cell(header, FIRST_FIELD),
		   *cell = grid_row__cell(row, FIRST_FIELD);
	char name[SERIES_NAME_MAX];
	int err = 0;

	reader->pivot->headless_rows += time && !index && is_measured(row->cells);
	if (!time || !index)
		return 0;
	if (reader->grid->last_line_open &&
	    row == &reader->grid->rows[reader->grid->row_count - 1] &&
	    row->count < grid_row__extent(header)) {
		table__warn(reader->pivot->converter.table, "line %u is unfinished and left out",
			    row->line);
		return 0;
	}
	if (grid_row__extent(row) > header->count)
		return grid__refuse_width(reader->grid, row, header);
	for (size_t i = FIRST_FIELD; !err && i < row->count && i < header->count; i++) {
		snprintf(name, sizeof(name), "%s.%s", row->cells, field);
		if (*field && *cell)
			err = pivot__add_cell(reader->pivot, pivot__series(reader->pivot, name, ""),
					      json_real_value(time), cell, row->line, i + 1);
		field = cell_after(field);
		cell = cell_after(cell);
	}
	return err;
}

int nmon_read(struct grid *grid, struct pivot *pivot)
{
	struct reader reader = { pivot, grid, json_object(), json_object() };
	int err = 0;

	/* People sort these files, which puts the times last. */
	for (size_t i = 0; !err && i < grid->row_count; i++)
		err = note_row(&reader, i);
	for (size_t i = 0; !err && i < grid->row_count; i++)
		err = read_sample(&reader, &grid->rows[i]);
	json_decref(reader.time_of_tag);
	json_decref(reader.header_of_section);
	return err;
}
