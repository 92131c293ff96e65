#include "agent/history/export.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/incidents/incidents.h"
#include "agent/history/incident_samples.h"
#include "agent/history/table_recording.h"
#include "model/table/writer.h"
#include "util/error.h"
#include "util/text.h"

#define LABELS_MAX 1024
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
	char texts[TEXT_COLUMNS][LABELS_MAX];
	bool labelled;
};

/* A first pass finds the columns and counts the rows, and a second hands them to `put`. */
struct export
{
	json_t *incidents, *open;
	size_t next_incident; /* the first that starts after the current row */
	const char *names[NUMBERS_MAX];
	char extra_names[EXTRAS_MAX][EXTRA_NAME_MAX];
	size_t number_count, rows, labelled_rows, rows_put, stride;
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

static bool covers(const json_t *object, const char *end, double time)
{
	return json_number_at(object, "start") <= time + HAIR_SECONDS &&
	       json_number_at(object, end) >= time - HAIR_SECONDS;
}

/* Keep `open` at the incidents that cover a time, which are in the order of their starts. */
static void follow_incidents(struct export *export, double time)
{
	json_t *next;

	/* After the clock stepped back, look again from the start. */
	if (time < export->row.time) {
		export->next_incident = 0;
		json_array_clear(export->open);
	}
	export->row.time = time;
	while ((next = json_array_get(export->incidents, export->next_incident)) &&
	       json_number_at(next, "start") <= time + HAIR_SECONDS) {
		json_array_append(export->open, next);
		export->next_incident++;
	}
	for (size_t i = json_array_size(export->open); i--;)
		if (!covers(json_array_get(export->open, i), "last", time))
			json_array_remove(export->open, i);
}

/* The open incident that a finding went to, or NULL. The place of some faults wanders. */
static const json_t *incident_of(const struct export *export, const struct finding *finding)
{
	const json_t *incident, *own, *near = NULL;
	size_t i, j;

	json_array_foreach(export->open, i, incident) {
		json_array_foreach(json_object_get(incident, "findings"), j, own) {
			if (strcmp(json_text_at(own, "name"), finding->name) != 0 ||
			    !covers(own, "end", export->row.time))
				continue;
			if (!strcmp(json_text_at(own, "where"), finding->where))
				return incident;
			near = incident;
		}
	}
	return near;
}

/* Add the parts of a label that a list of them lacks. `normal` stands only alone. */
static void join(char list[LABELS_MAX], const char *label)
{
	for (const char *end; *label; label = end + !!*end) {
		char part[LABELS_MAX], padded[LABELS_MAX + 2];
		size_t length = strcmp(list, "normal") != 0 ? strlen(list) : 0;

		end = strchrnul(label, '+');
		snprintf(part, sizeof(part), "+%.*s+", (int)(end - label), label);
		snprintf(padded, sizeof(padded), "+%s+", list);
		if (!strstr(padded, part) && (!length || strcmp(part, "+normal+") != 0))
			snprintf(list + length, LABELS_MAX - length, "%s%.*s", length ? "+" : "",
				 (int)(end - label), label);
	}
}

/* A label replaces the faults of its own incident, and leaves those of others as they are. */
static void label_row(struct export *export, const struct record *record)
{
	const char *recorded = json_text_at(record->remarks, "label");
	char(*texts)[LABELS_MAX] = export->row.texts;
	const json_t *incident;
	size_t i;

	text_copy(texts[VERDICT], LABELS_MAX, "normal");
	text_copy(texts[LABEL], LABELS_MAX, "normal");
	*texts[OPERATOR] = '\0';
	for (i = 0; i < record->verdict.finding_count; i++) {
		const struct finding *finding = &record->verdict.findings[i];
		const char *label = json_text_at(incident_of(export, finding), "label");

		join(texts[VERDICT], finding->name);
		join(texts[LABEL], *label ? label : finding->name);
		join(texts[OPERATOR], label);
	}
	json_array_foreach(export->open, i, incident) {
		const char *label = json_text_at(incident, "label");

		if (!json_array_size(json_object_get(incident, "slo")))
			continue;
		join(texts[LABEL], label);
		join(texts[OPERATOR], label);
	}
	if (!*texts[OPERATOR] && *recorded) {
		text_copy(texts[OPERATOR], LABELS_MAX, recorded);
		text_copy(texts[LABEL], LABELS_MAX, recorded);
	}
}

/* A standing fault that nobody has labelled is no reason to keep every row. */
static bool is_labelled(struct export *export, const struct record *record)
{
	follow_incidents(export, record->sample.time);
	label_row(export, record);
	return json_array_size(export->open) && *export->row.texts[OPERATOR];
}

static int survey(void *context, const struct record *record)
{
	struct export *export = context;

	export->rows++;
	export->labelled_rows += is_labelled(export, record);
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

static int convert(void *context, const struct record *record)
{
	const struct sample *sample = &record->sample;
	struct export *export = context;
	struct row *row = &export->row;
	const json_t *newest;

	row->labelled = is_labelled(export, record);
	for (size_t i = 0; i < export->number_count; i++)
		row->numbers[i] = i < FEATURE_COUNT ? sample->features[i] : NAN;
	for (size_t i = 0; i < record->extra_count; i++) {
		size_t column = find_extra(export, record->extras[i].name);

		if (column < export->number_count)
			row->numbers[column] = record->extras[i].value;
	}
	newest = json_array_get(export->open, json_array_size(export->open) - 1);
	if (newest)
		snprintf(row->texts[EPISODE], LABELS_MAX, "incident-%ld", incident_id(newest));
	else
		snprintf(row->texts[EPISODE], LABELS_MAX, "calm-%zu", export->next_incident + 1);
	return export->put(export);
}

static void free_export(struct export *export)
{
	json_decref(export->incidents);
	json_decref(export->open);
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
	export->open = json_array();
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
	    (!export->row.labelled && export->rows++ % export->stride))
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
	size_t others = export->rows - export->labelled_rows;
	struct table *table;
	bool made;
	int err;

	export->stride = others / TABLE_ROWS + 1;
	table = table__new("the history",
			   export->labelled_rows + (others + export->stride - 1) / export->stride);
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
