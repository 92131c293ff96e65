#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "model/annotate/annotate.h"
#include "model/annotate/mapping.h"
#include "model/table/read/cell.h"
#include "util/error.h"

#define TIME_TEXT_MAX 128
#define LINE_FORM "a line is time, status, description, level, component"

/* A negative place counts from the end, because a description can hold unquoted commas. */
struct places {
	int time, status, level, component;
};

struct warning {
	double time;
	long sequence; /* orders the lines of one second */
	const char *component;
	bool faulty;
};

struct log_reader {
	struct annotator *annotator;
	const struct grid *log, *map;
	struct places places;
	size_t time_cells; /* 2 if the time of day follows the date in a cell of its own */
	struct warning *warnings;
	size_t count;
};

/* The first row after the header, which is optional. */
static size_t read_header(const struct grid *log, struct places *places)
{
	for (size_t i = 0; i < log->row_count; i++) {
		const struct grid_row *row = &log->rows[i];
		int description = grid_row__find(row, "description message"),
		    width = grid_row__extent(row);

		*places = (struct places){ grid_row__find(row, "time timestamp date"),
					   grid_row__find(row, "status"),
					   grid_row__find(row, "level severity"),
					   grid_row__find(row, "component") };
		if (places->time < 0 || places->status < 0 || places->level < 0 ||
		    places->component < 0)
			continue;
		if (description >= 0 && places->level > description &&
		    places->component > description) {
			places->level -= width;
			places->component -= width;
		}
		return i + 1;
	}
	*places = (struct places){ 0, 1, -2, -1 };
	return 0;
}

static void find_time_of_day(struct log_reader *reader)
{
	const struct grid *log = reader->log;
	int next = reader->places.time + 1;
	char both[TIME_TEXT_MAX];
	double unused;

	reader->time_cells = 1;
	for (const struct grid_row *row = log->rows; row < log->rows + log->row_count; row++) {
		/* A duration that follows a whole time also looks like a time of day. */
		if (timestamp_parse_clock(grid_row__cell(row, next), &unused) ||
		    !cell_is_value(grid_row__join(row, next - 1, 2, both, sizeof(both))))
			continue;
		reader->time_cells = 2;
		reader->places.status += reader->places.status == next;
		return;
	}
}

static size_t column_at(const struct grid_row *row, int place)
{
	return place < 0 ? grid_row__extent(row) + place : (size_t)place;
}

static int read_warning(struct log_reader *reader, const struct grid_row *row, double time)
{
	size_t level_column = column_at(row, reader->places.level);
	const char *level = grid_row__cell(row, level_column);
	const char *status = grid_row__cell(row, reader->places.status);
	const char *component = grid_row__cell(row, column_at(row, reader->places.component));

	if (grid_row__extent(row) < 4 || !*component)
		return error_set(EINVAL, "%s: line %u is too short; " LINE_FORM,
				 reader->log->source, row->line);
	if (!cell_is_one_of(level, "normal low medium high"))
		return error_set(EINVAL, "%s: line %u, column %zu: the level '%s' is not %s",
				 reader->log->source, row->line, level_column + 1, level,
				 "Normal, Low, Medium or High");
	reader->warnings[reader->count++] = (struct warning){
		.time = time,
		.sequence = row->line,
		.component = component,
		.faulty = strcasecmp(level, "normal") != 0 && !strcasestr(status, "cancel"),
	};
	return 0;
}

static int read_warnings(struct log_reader *reader)
{
	struct annotator *annotator = reader->annotator;
	const struct grid *log = reader->log;
	size_t first = read_header(log, &reader->places);
	struct timestamp_opts style = annotator__time_style(annotator, log, reader->places.time);
	unsigned int first_malformed = 0;
	double time;
	int err = 0;

	find_time_of_day(reader);
	for (size_t i = first; !err && i < log->row_count; i++) {
		const struct grid_row *row = &log->rows[i];
		char text[TIME_TEXT_MAX];

		grid_row__join(row, reader->places.time, reader->time_cells, text, sizeof(text));
		if (!annotator__parse_time(annotator, text, &style, &time))
			err = read_warning(reader, row, time);
		else if (errno == EDOM)
			err = error_set(EDOM, "%s: line %u: %s", log->source, row->line,
					error_message());
		else if (row->cells[0] != '#' && !annotator->set_aside++)
			first_malformed = row->line;
	}
	if (err)
		return err;
	if (!reader->count)
		return error_set(EINVAL, "%s holds no line with a time; " LINE_FORM, log->source);
	if (annotator->set_aside)
		table__warn(annotator->table,
			    "%s: line %u has a malformed time and is set aside (%zu such lines)",
			    log->source, first_malformed, annotator->set_aside);
	return 0;
}

static int by_component_then_time(const void *left, const void *right)
{
	const struct warning *a = left, *b = right;
	int order = strcasecmp(a->component, b->component);

	if (order)
		return order;
	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static void sort_warnings(struct warning *warnings, size_t count)
{
	bool newest_first = warnings[0].time > warnings[count - 1].time;

	for (size_t i = 0; newest_first && i < count; i++)
		warnings[i].sequence = -warnings[i].sequence;
	qsort(warnings, count, sizeof(*warnings), by_component_then_time);
}

/* Each line of one component opens a span that its next line closes. */
static int add_component(const struct log_reader *reader, const struct warning *lines, size_t count)
{
	struct annotator *annotator = reader->annotator;
	char key[COMPONENT_MAX];
	const char *label = mapping_label(reader->map, lines->component, key);
	int err = 0;

	if (!label)
		table__warn(annotator->table, "no mapping has '%s', so it is its own label", key);
	if (lines[count - 1].faulty)
		table__warn(annotator->table,
			    "the warning on line %ld of %s is never cancelled; %s",
			    labs(lines[count - 1].sequence), reader->log->source,
			    "it holds to the last row");
	for (size_t i = 0; !err && i < count; i++)
		if (lines[i].faulty)
			err = annotator__add_span(annotator, lines[i].time,
						  i + 1 < count ? lines[i + 1].time : INFINITY,
						  label ? label : key);
	return err;
}

int annotator__read_log(struct annotator *annotator, const struct grid *log, const struct grid *map)
{
	struct warning *warnings = calloc(log->row_count + 1, sizeof(*warnings));
	struct log_reader reader = { annotator, log, map, .warnings = warnings };
	int err = map ? mapping_check(map) : 0;

	if (!err)
		err = warnings ? read_warnings(&reader) : error_no_memory();
	if (!err)
		sort_warnings(warnings, reader.count);
	for (size_t first = 0, end = 0; !err && first < reader.count; first = end) {
		while (end < reader.count &&
		       !strcasecmp(warnings[end].component, warnings[first].component))
			end++;
		err = add_component(&reader, warnings + first, end - first);
	}
	free(warnings);
	return err;
}
