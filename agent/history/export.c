#include "agent/history/export.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/incidents/incidents.h"
#include "agent/history/table_recording.h"
#include "model/table/writer.h"
#include "util/error.h"
#include "util/text.h"

#define NUMBERS_MAX (FEATURE_COUNT + EXTRAS_MAX)

enum text_column {
	VERDICT,
	OPERATOR,
	LABEL,
	EPISODE,
	TEXT_COLUMNS
};

static const char *const text_names[TEXT_COLUMNS] = { "verdict", "operator", "label", "episode" };

struct row {
	double time, numbers[NUMBERS_MAX];
	char texts[TEXT_COLUMNS][FINDINGS_MAX * VERDICT_NAME_MAX];
	bool in_incident;
};

/* A first pass finds the columns and counts the rows, and a second hands them to `put`. */
struct export
{
	json_t *incidents;
	size_t next_incident; /* the first that does not end before the current row */
	const char *names[NUMBERS_MAX];
	char extra_names[EXTRAS_MAX][EXTRA_NAME_MAX];
	size_t number_count, rows, incident_rows, rows_put, stride;
	struct row row;
	int (*put)(struct export * export);
	struct table_writer *writer;
	struct table *table;
};

static size_t find_extra(const struct export *export, const char *name)
{
	size_t column = FEATURE_COUNT;

	while (column < export->number_count && strcmp(export->names[column], name) != 0)
		column++;
	return column;
}

static const json_t *incident_at(struct export *export, double time)
{
	const json_t *incident;

	/* After the clock stepped back, look again from the start. */
	if (time < export->row.time)
		export->next_incident = 0;
	export->row.time = time;
	while ((incident = json_array_get(export->incidents, export->next_incident)) &&
	       json_number_at(incident, "last") < time - 0.0005)
		export->next_incident++;
	return json_number_at(incident, "start") <= time + 0.0005 ? incident : NULL;
}

static int survey(void *context, const struct record *record)
{
	struct export *export = context;

	export->rows++;
	export->incident_rows += incident_at(export, record->sample.time) != NULL;
	for (size_t i = 0; i < record->extra_count; i++) {
		const char *name = record->extras[i].name;
		size_t column = find_extra(export, name);

		if (column < export->number_count || column == NUMBERS_MAX)
			continue;
		text_copy(export->extra_names[column - FEATURE_COUNT], EXTRA_NAME_MAX, name);
		export->names[export->number_count++] = export->extra_names[column - FEATURE_COUNT];
	}
	return 0;
}

static void describe(struct export *export, const struct record *record, const json_t *incident)
{
	const struct verdict *verdict = &record->verdict;
	const char *label = json_string_value(json_object_get(incident, "label"));
	char *faults = export->row.texts[VERDICT];
	size_t size = sizeof(export->row.texts[VERDICT]), length = 0;

	text_copy(faults, size, "normal");
	for (size_t i = 0; i < verdict->finding_count; i++)
		length += snprintf(faults + length, size - length, "%s%s", i ? "+" : "",
				   verdict->findings[i].name);
	label = label ?: json_text_at(record->remarks, "label");
	text_copy(export->row.texts[OPERATOR], size, label);
	text_copy(export->row.texts[LABEL], size, *label ? label : faults);
	if (incident)
		snprintf(export->row.texts[EPISODE], size, "incident-%ld", incident_id(incident));
	else
		snprintf(export->row.texts[EPISODE], size, "calm-%zu", export->next_incident + 1);
}

static int convert(void *context, const struct record *record)
{
	const struct sample *sample = &record->sample;
	struct export *export = context;
	const json_t *incident = incident_at(export, sample->time);
	struct row *row = &export->row;

	row->in_incident = incident;
	for (size_t i = 0; i < export->number_count; i++)
		row->numbers[i] = i < FEATURE_COUNT ? sample->features[i] : NAN;
	for (size_t i = 0; i < record->extra_count; i++) {
		size_t column = find_extra(export, record->extras[i].name);

		if (column < export->number_count)
			row->numbers[column] = record->extras[i].value;
	}
	describe(export, record, incident);
	return export->put(export);
}

static void free_export(struct export *export)
{
	json_decref(export->incidents);
	free(export);
}

static struct export *begin(struct source *source, struct span span)
{
	struct export *export = calloc(1, sizeof(*export));
	int err;

	if (!export) {
		error_no_memory();
		return NULL;
	}
	memcpy(export->names, feature_names, sizeof(feature_names));
	export->number_count = FEATURE_COUNT;
	export->incidents = source__incidents(source, ALL_TIME);
	err = export->incidents ? source__scan(source, span, survey, export) : -EIO;
	if (!err && !export->rows)
		err = source__explain_nothing(source);
	if (!err)
		return export;
	free_export(export);
	return NULL;
}

static int write_row(struct export *export)
{
	table_writer__time(export->writer, export->row.time);
	table_writer__number(export->writer, RECORDING_FORMAT);
	for (size_t i = 0; i < export->number_count; i++)
		table_writer__number(export->writer, export->row.numbers[i]);
	for (size_t i = 0; i < TEXT_COLUMNS; i++)
		table_writer__text(export->writer, export->row.texts[i]);
	export->rows_put++;
	return table_writer__end_row(export->writer);
}

static int write_rows(struct export *export, struct source *source, struct span span)
{
	table_writer__text(export->writer, "time");
	table_writer__text(export->writer, "format");
	for (size_t i = 0; i < export->number_count; i++)
		table_writer__text(export->writer, export->names[i]);
	for (size_t i = 0; i < TEXT_COLUMNS; i++)
		table_writer__text(export->writer, text_names[i]);
	export->put = write_row;
	return table_writer__end_row(export->writer) ?: source__scan(source, span, convert, export);
}

long source__export(struct source *source, struct span span, const char *path)
{
	struct export *export = begin(source, span);
	long result;

	if (!export)
		return -EIO;
	export->writer = table_writer__open_atomic(path);
	result = export->writer ? write_rows(export, source, span) : -EIO;
	if (result)
		table_writer__discard(export->writer);
	else
		result = table_writer__close(export->writer) ?: (long)export->rows_put;
	free_export(export);
	return result;
}

/* `rows` now counts those that were passed, and `rows_put` those that were kept. */
static int keep_row(struct export *export)
{
	struct column *column = export->table->columns;
	size_t row = export->rows_put;
	int err = 0;

	if (row == export->table->rows ||
	    (!export->row.in_incident && export->rows++ % export->stride))
		return 0;
	export->rows_put++;
	column++->numbers[row] = export->row.time;
	for (size_t i = 0; i < export->number_count; i++)
		column++->numbers[row] = export->row.numbers[i];
	for (size_t i = 0; !err && i < TEXT_COLUMNS; i++)
		err = column__set_text(column++, row, export->row.texts[i]);
	return err;
}

static int fill_table(struct export *export, struct source *source, struct span span)
{
	size_t calm = export->rows - export->incident_rows;
	struct table *table;
	bool made;
	int err;

	export->stride = calm / TABLE_ROWS + 1;
	table = table__new("the history",
			   export->incident_rows + (calm + export->stride - 1) / export->stride);
	export->table = table;
	made = table && table__add_column(table, "time", COLUMN_TIME);
	for (size_t i = 0; made && i < export->number_count; i++)
		made = table__add_column(table, export->names[i], COLUMN_NUMBER);
	for (size_t i = 0; made && i < TEXT_COLUMNS; i++)
		made = table__add_column(table, text_names[i], COLUMN_TEXT);
	if (!made)
		return -ENOMEM;
	export->rows = 0;
	export->put = keep_row;
	err = source__scan(source, span, convert, export);
	table->rows = export->rows_put;
	return err;
}

struct table *source__table(struct source *source, struct span span)
{
	struct export *export = begin(source, span);
	struct table *table = NULL;

	if (!export)
		return NULL;
	if (fill_table(export, source, span))
		table__free(export->table);
	else
		table = export->table;
	free_export(export);
	return table;
}
