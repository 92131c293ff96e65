#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>

#include "model/table/read/cell.h"
#include "model/table/read/convert.h"
#include "model/table/read/formats.h"
#include "util/array.h"
#include "util/error.h"

#define HEADER_MARK "# hostname"
#define RESTARTS_BEFORE_HEADER 100
#define NAME_MAX_BYTES 512
/* Each time and each device multiply, so a short export could stand for a vast, empty table. */
#define ALWAYS_ALLOWED_CELLS 1000000
#define MAX_CELLS_PER_VALUE 200
/* Columns that name a device. Those of the first kind hold bare numbers, which get a prefix. */
#define NUMBERED_KEYS "CPU INTR TTY BAT FAN TEMP IN"
#define NAMED_KEYS "DEV IFACE FILESYSTEM MOUNTPOINT FCHOST"

enum {
	HOST,
	INTERVAL,
	TIMESTAMP,
	FIRST_FIELD
};

struct series {
	char *name;
	const char *section; /* the first field of the section that it came from */
	size_t position;
	const char **cells;
	uint32_t *lines;
};

/* The sections turned sideways: one row per time, one column per device and field. */
struct pivot {
	const struct grid *grid;
	const char *first_host;
	json_t *row_of_time;
	json_t *series_of_name;
	struct series *series; /* the first holds the times */
	size_t count, capacity;
	size_t values;
};

static bool is_header(const struct grid_row *row)
{
	return !strcasecmp(row->cells, HEADER_MARK) && row->count > FIRST_FIELD;
}

/* Restarts and comments have an interval of -1. */
static bool is_sample(const struct grid_row *row)
{
	return row->count > FIRST_FIELD && row->cells[0] != '#' &&
	       strcmp(grid_row__cell(row, INTERVAL), "-1") != 0;
}

bool sadf_recognises(const struct grid *grid)
{
	for (size_t i = 0; i < grid->row_count && i < RESTARTS_BEFORE_HEADER; i++)
		if (is_header(&grid->rows[i]))
			return !strcasecmp(grid_row__cell(&grid->rows[i], TIMESTAMP), "timestamp");
	return false;
}

static struct series *add_series(struct pivot *pivot, const char *name, const char *section)
{
	size_t rows = json_object_size(pivot->row_of_time);
	struct series *series;

	if (pivot->count == TABLE_MAX_COLUMNS || (pivot->count + 1) * rows > TABLE_MAX_CELLS) {
		error_set(EFBIG, "%s has more than the limit of %d columns or %d cells",
			  pivot->grid->source, TABLE_MAX_COLUMNS, TABLE_MAX_CELLS);
		return NULL;
	}
	if (array_reserve(&pivot->series, &pivot->capacity, pivot->count + 1))
		return NULL;
	series = &pivot->series[pivot->count];
	series->name = strdup(name);
	series->section = section;
	if (json_object_set_new_nocheck(pivot->series_of_name, name,
					json_integer(pivot->count++)) ||
	    !series->name) {
		error_no_memory();
		return NULL;
	}
	return series;
}

static int allocate_cells(struct pivot *pivot)
{
	size_t rows = json_object_size(pivot->row_of_time), cells = rows * pivot->count;

	if (cells > ALWAYS_ALLOWED_CELLS && cells / MAX_CELLS_PER_VALUE > pivot->values)
		return error_set(EFBIG,
				 "%s: its %zu times and %zu columns make more than the limit of %d "
				 "cells for each value; export fewer hosts or devices",
				 pivot->grid->source, rows, pivot->count, MAX_CELLS_PER_VALUE);
	for (struct series *series = pivot->series; series < pivot->series + pivot->count;
	     series++) {
		series->cells = calloc(rows + 1, sizeof(*series->cells));
		series->lines = calloc(rows + 1, sizeof(*series->lines));
		if (!series->cells || !series->lines)
			return error_no_memory();
		for (size_t row = 0; row < rows; row++)
			series->cells[row] = "";
	}
	return 0;
}

/* Two activities can use one name; the later one's gets its section's first field in front. */
static struct series *find_series(struct pivot *pivot, const char *name, const char *section)
{
	json_t *known = json_object_get(pivot->series_of_name, name);
	char qualified[2 * NAME_MAX_BYTES];

	if (known && strcmp(pivot->series[json_integer_value(known)].section, section) != 0) {
		snprintf(qualified, sizeof(qualified), "%.200s.%s", section, name);
		name = qualified;
		known = json_object_get(pivot->series_of_name, name);
	}
	return known ? &pivot->series[json_integer_value(known)] : add_series(pivot, name, section);
}

/* `sda.` or `cpu3.`, and nothing for the sum over all of them. Returns whether there is a key. */
static bool append_device(char *prefix, size_t size, const char *key, const char *device)
{
	bool numbered = cell_is_one_of(key, NUMBERED_KEYS);
	size_t used = strlen(prefix);

	if (!numbered && !cell_is_one_of(key, NAMED_KEYS))
		return false;
	if (numbered && cell_is_one_of(device, "-1 all sum"))
		return true;
	for (; numbered && *key; key++)
		prefix[used++] = tolower((unsigned char)*key);
	snprintf(prefix + used, size - used, "%.100s.", device);
	return true;
}

/* Until the cells are allocated, this only finds the series and counts the values. */
static int place_sample(struct pivot *pivot, const struct grid_row *header,
			const struct grid_row *sample)
{
	const char *section = grid_row__cell(header, FIRST_FIELD), *field = section;
	const char *cell = grid_row__cell(sample, FIRST_FIELD);
	const char *time = grid_row__cell(sample, TIMESTAMP);
	size_t row = json_integer_value(json_object_get(pivot->row_of_time, time));
	char prefix[NAME_MAX_BYTES / 2] = "", name[NAME_MAX_BYTES];

	if (pivot->series[0].cells && !pivot->series[0].lines[row]) {
		pivot->series[0].cells[row] = time;
		pivot->series[0].lines[row] = sample->line;
	}
	if (strcmp(sample->cells, pivot->first_host) != 0)
		snprintf(prefix, sizeof(prefix), "%.100s.", sample->cells);
	for (size_t i = FIRST_FIELD; i < header->count && *field; i++) {
		struct series *series;

		if (i > FIRST_FIELD || !append_device(prefix, sizeof(prefix), field, cell)) {
			/* An interrupt's total comes first; its count on each CPU is left out. */
			snprintf(name, sizeof(name), "%s%.200s", prefix,
				 strcmp(field, "CPU*") ? field : "intr/s");
			series = find_series(pivot, name, section);
			if (!series)
				return error_known_negative(-errno);
			series->position = i + 1;
			pivot->values++;
			if (series->cells) {
				series->cells[row] = cell;
				series->lines[row] = sample->line;
			}
		}
		field = cell_after(field);
		cell = cell_after(cell);
	}
	return 0;
}

static int check_sample(const struct grid *grid, const struct grid_row *header,
			const struct grid_row *sample)
{
	const char *last = grid_row__cell(header, header->count - 1);

	if (strstr(last, "[...]"))
		return error_set(EINVAL, "%s: line %u: this is the output of 'sadf -dh'; %s",
				 grid->source, header->line, "export it without -h");
	if (sample->count < header->count ||
	    (grid_row__extent(sample) > header->count && strcmp(last, "CPU*") != 0))
		return error_set(
			EINVAL, "%s: line %u has %u cells, but the header on line %u has %u",
			grid->source, sample->line, sample->count, header->line, header->count);
	return 0;
}

/* Call `visit` on each sample, but not on the list of USB devices, which measures nothing. */
static int each_sample(struct pivot *pivot, int (*visit)(struct pivot *, const struct grid_row *,
							 const struct grid_row *))
{
	const struct grid *grid = pivot->grid;
	const struct grid_row *header = NULL;
	int err = 0;

	for (size_t i = 0; !err && i < grid->row_count; i++) {
		const struct grid_row *row = &grid->rows[i];

		if (is_header(row))
			header = cell_is_one_of(grid_row__cell(row, FIRST_FIELD), "manufact BUS")
					 ? NULL
					 : row;
		else if (header && is_sample(row))
			err = visit(pivot, header, row);
	}
	return err;
}

static int note_time(struct pivot *pivot, const struct grid_row *header,
		     const struct grid_row *sample)
{
	const char *time = grid_row__cell(sample, TIMESTAMP);
	size_t next = json_object_size(pivot->row_of_time);

	if (!pivot->first_host)
		pivot->first_host = sample->cells;
	if (!json_object_get(pivot->row_of_time, time) &&
	    json_object_set_new_nocheck(pivot->row_of_time, time, json_integer(next)))
		return error_no_memory();
	return check_sample(pivot->grid, header, sample);
}

static int fill_pivot(struct pivot *pivot)
{
	int err = each_sample(pivot, note_time);
	struct series *times = err ? NULL : add_series(pivot, "timestamp", "");

	if (!times)
		return error_known_negative(-errno);
	times->position = TIMESTAMP + 1;
	return each_sample(pivot, place_sample) ?: allocate_cells(pivot) ?: each_sample(pivot, place_sample);
}

static int convert_pivot(const struct pivot *pivot, const struct timestamp_opts *times,
			 struct table **table)
{
	struct converter converter;
	int err = 0;

	*table = table__new(pivot->grid->source, json_object_size(pivot->row_of_time));
	if (!*table)
		return error_known_negative(-errno);
	(*table)->layout.format = "sadf";
	converter__init(&converter, *table, pivot->grid, times);
	for (size_t i = 0; !err && i < pivot->count; i++) {
		const struct series *series = &pivot->series[i];
		struct raw_column raw = { series->name, series->position, series->cells,
					  series->lines, i == 0 };

		err = converter__add(&converter, &raw);
	}
	return err;
}

int sadf_read(const struct grid *grid, const struct timestamp_opts *times, struct table **table)
{
	struct pivot pivot = { .grid = grid,
			       .row_of_time = json_object(),
			       .series_of_name = json_object() };
	int err = fill_pivot(&pivot);

	if (!err)
		err = convert_pivot(&pivot, times, table);
	for (size_t i = 0; i < pivot.count; i++) {
		free(pivot.series[i].name);
		free(pivot.series[i].cells);
		free(pivot.series[i].lines);
	}
	free(pivot.series);
	json_decref(pivot.series_of_name);
	json_decref(pivot.row_of_time);
	return err;
}
