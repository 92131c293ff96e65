/* A table recording, judged afresh. */
#include <stdlib.h>
#include <string.h>

#include "agent/history/incident.h"
#include "agent/history/sources/class.h"
#include "agent/recording.h"
#include "model/base/text.h"
#include "model/table/table.h"

/* A verdict depends on the samples before it, but on no more than these. */
#define LEAD_IN_ROWS 32

struct replayed {
	struct source source;
	struct recording *recording;
	const double *times;
	struct judge *judge;
	const struct column *extra_columns[EXTRAS_MAX];
	size_t extra_column_count;
	struct extra extras[EXTRAS_MAX];
	struct observation observation;
};

static int extent(struct source *source, double *first, double *last)
{
	struct replayed *replayed = (struct replayed *)source;

	for (size_t row = 0; row < recording__rows(replayed->recording); row++) {
		*first = fmin(*first, replayed->times[row]);
		*last = fmax(*last, replayed->times[row]);
	}
	return 0;
}

static size_t read_extras(struct replayed *replayed, size_t row)
{
	size_t count = 0;

	for (size_t i = 0; i < replayed->extra_column_count; i++) {
		const struct column *column = replayed->extra_columns[i];

		if (isnan(column->numbers[row]))
			continue;
		text_copy(replayed->extras[count].name, EXTRA_NAME_MAX, column->name);
		replayed->extras[count++].value = column->numbers[row];
	}
	return count;
}

static bool is_within(const struct replayed *replayed, size_t row, struct span span)
{
	return replayed->times[row] >= span.since && replayed->times[row] <= span.until;
}

static int scan(struct source *source, struct span span, moment_visitor visit, void *context)
{
	struct replayed *replayed = (struct replayed *)source;
	struct observation *observation = &replayed->observation;
	size_t judged = 0;
	int result = 0;

	judge__reset(replayed->judge);
	for (size_t row = 0; !result && row < recording__rows(replayed->recording); row++) {
		if (!is_within(replayed, row, span))
			continue;
		if (row > judged + LEAD_IN_ROWS) {
			judge__reset(replayed->judge);
			judged = row - LEAD_IN_ROWS;
		}
		for (; judged <= row; judged++) {
			if (recording__sample(replayed->recording, judged, &observation->sample))
				judge__reset(replayed->judge);
			judge__assess(replayed->judge, &observation->sample, &observation->verdict);
		}
		result = visit(context, &(struct moment){ observation, replayed->extras,
							  read_extras(replayed, row), NULL });
	}
	return result;
}

struct gathering {
	struct span span;
	struct incident incident;
	json_t *records;
};

static void close_incident(struct gathering *gathering)
{
	json_t *record = incident__close(&gathering->incident);

	if (incident_overlaps(record, gathering->span.since, gathering->span.until))
		json_array_append(gathering->records, record);
	json_decref(record);
}

static int gather(void *context, const struct moment *moment)
{
	struct gathering *gathering = context;

	if (incident__ends_at(&gathering->incident, moment->observation, NOT_HELD))
		close_incident(gathering);
	incident__add(&gathering->incident, moment->observation, NOT_HELD);
	return 0;
}

static json_t *incidents(struct source *source, struct span span, long id)
{
	struct gathering gathering = { .span = span, .records = json_array() };

	(void)id;
	scan(source, ALL_TIME, gather, &gathering);
	if (gathering.incident.open)
		close_incident(&gathering);
	return gathering.records;
}

static int annotate(struct source *source, long id, const char *label, const char *note)
{
	(void)source, (void)id, (void)label, (void)note;
	return error_set(ENOTSUP, "a table keeps no incidents to label; 'stalldx data annotate' "
				  "labels its rows");
}

static void release(struct source *source)
{
	struct replayed *replayed = (struct replayed *)source;

	recording__free(replayed->recording);
	judge__close(replayed->judge);
	sample__release(&replayed->observation.sample);
}

static void find_extra_columns(struct replayed *replayed)
{
	const struct table *table = recording__table(replayed->recording);

	for (size_t i = 0; i < table->column_count && replayed->extra_column_count < EXTRAS_MAX;
	     i++)
		if (table->columns[i].kind == COLUMN_NUMBER &&
		    feature_find(table->columns[i].name) < 0 &&
		    strcmp(table->columns[i].name, "format") != 0)
			replayed->extra_columns[replayed->extra_column_count++] =
				&table->columns[i];
}

struct source *table_source__open(const char *path)
{
	static const struct source_class class = { extent, scan, incidents, annotate, release };
	struct replayed *replayed = calloc(1, sizeof(*replayed));

	if (!replayed) {
		error_no_memory();
		return NULL;
	}
	replayed->source.class = &class;
	replayed->observation.tick_us = NAN;
	replayed->recording = recording__read(path);
	replayed->judge = replayed->recording ? judge__open(NULL) : NULL;
	if (!replayed->judge) {
		source__close(&replayed->source);
		return NULL;
	}
	if (!table__time(recording__table(replayed->recording))) {
		source__close(&replayed->source);
		return NULL;
	}
	replayed->times = table__time(recording__table(replayed->recording))->numbers;
	find_extra_columns(replayed);
	return &replayed->source;
}
