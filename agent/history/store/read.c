#include <stdlib.h>
#include <string.h>

#include "agent/core/incidents/incidents.h"
#include "agent/history/store/database.h"
#include "util/error.h"

json_t *store_query__to_json(struct store_query query)
{
	const struct span *span = &query.span;

	return json_pack("{so* so* sb sb sI}", "since", json_real(span->since), "until",
			 json_real(span->until), "details", span->details, "coarse", span->coarse,
			 "after", (json_int_t)query.after);
}

struct store_query store_query_from_json(const json_t *parameters)
{
	const json_t *since = json_object_get(parameters, "since");
	const json_t *until = json_object_get(parameters, "until");

	return (struct store_query){
		.span = { json_is_number(since) ? json_number_value(since) : -INFINITY,
			  json_is_number(until) ? json_number_value(until) : INFINITY,
			  json_is_true(json_object_get(parameters, "details")),
			  json_is_true(json_object_get(parameters, "coarse")) },
		.after = json_integer_value(json_object_get(parameters, "after")),
	};
}

/* One transaction, so that what is being written shows either as stored or as unwritten. */
static int begin(struct store *store, struct bytes *answer)
{
	bytes__clear(answer);
	return store ? store__run(store, "BEGIN", "") : 0;
}

static int end(struct store *store, const struct bytes *answer, int err)
{
	if (!err && answer->failed)
		err = error_no_memory();
	return store ? store__end(store, err) : err;
}

static struct cursor unwritten_frames(struct store_query query)
{
	const struct bytes *frames = query.unwritten ? &query.unwritten->frames : NULL;

	return frames ? (struct cursor){ frames->data, frames->size, false } : (struct cursor){ 0 };
}

static struct blob column_blob(sqlite3_stmt *row, int column)
{
	const void *data = sqlite3_column_blob(row, column);

	return (struct blob){ data, data ? sqlite3_column_bytes(row, column) : 0 };
}

static const char *column_text(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

static void put_json(struct bytes *answer, const json_t *value)
{
	char *text = json_dumps(value, JSON_OUTPUT | JSON_COMPACT);

	answer->failed |= !text;
	bytes__put(answer, text, text ? strlen(text) : 0);
	free(text);
}

sqlite3_stmt *store__select_chunks(struct store *store, int64_t from, bool details)
{
	static const char sql[] =
		"SELECT id, first, last, samples, (SELECT names FROM layouts WHERE id = layout),"
		" data, (SELECT data FROM details WHERE ? AND details.id = chunks.id)"
		" FROM chunks WHERE id >= ? ORDER BY id";

	return store__bind(store, sql, "ii", (int64_t)details, from);
}

struct chunk chunk_of_row(sqlite3_stmt *row)
{
	return (struct chunk){ .id = sqlite3_column_int64(row, 0),
			       .first = sqlite3_column_double(row, 1),
			       .last = sqlite3_column_double(row, 2),
			       .samples = sqlite3_column_int64(row, 3),
			       .layout = column_blob(row, 4),
			       .values = column_blob(row, 5),
			       .details = column_blob(row, 6) };
}

static bool overlaps(const struct chunk *chunk, struct span span)
{
	return chunk->last >= span.since && chunk->first <= span.until;
}

/* Puts out the rollups that follow one another from a chunk on, and moves `next` past them. */
static int read_rollups(struct store *store, struct span span, int64_t *next, struct bytes *answer)
{
	static const char sql[] =
		"SELECT last_id, first, last, 0, NULL, data, NULL, id FROM rollups"
		" WHERE id >= ? ORDER BY id";
	sqlite3_stmt *rows = store__bind(store, sql, "i", *next);
	int err = 0;

	while (answer->size < STORE_PAGE_BYTES && store__next_row(store, rows, &err)) {
		struct chunk rollup = chunk_of_row(rows);

		if (sqlite3_column_int64(rows, 7) != *next || rollup.id < *next ||
		    rollup.first < span.since || rollup.last > span.until)
			break;
		frames_put(answer, &rollup);
		*next = rollup.id + 1;
	}
	sqlite3_reset(rows);
	return err;
}

/*
 * Chunks come by id, which is the order of recording whatever the clock did. The index is asked
 * only for where the next stretch of them begins, since that takes a pass over it.
 */
static int read_stored_chunks(struct store *store, struct store_query query, struct bytes *answer)
{
	static const char next_stretch[] = "SELECT min(id) FROM chunks INDEXED BY chunks_by_time"
					   " WHERE last >= ? AND first <= ? AND id > ?";
	bool coarse = query.span.coarse && store->format > 1;
	int64_t next = query.after + 1;
	int err = 0;

	while (!err && next) {
		sqlite3_stmt *row;
		struct chunk chunk;

		err = coarse ? read_rollups(store, query.span, &next, answer) : 0;
		if (err || answer->size >= STORE_PAGE_BYTES)
			break;
		row = store__select_chunks(store, next, query.span.details);
		chunk = store__next_row(store, row, &err) ? chunk_of_row(row) : (struct chunk){ 0 };
		if (!chunk.id || chunk.id > next) {
			next = chunk.id;
		} else if (overlaps(&chunk, query.span)) {
			frames_put(answer, &chunk);
			next++;
		} else {
			err = store__ask(store, &next, next_stretch, "ffi", query.span.since,
					 query.span.until, next);
		}
		sqlite3_reset(row);
	}
	return err;
}

int store__read_chunks(struct store *store, struct store_query query, struct bytes *answer)
{
	struct cursor frames = unwritten_frames(query);
	int err = begin(store, answer);
	struct chunk chunk;

	if (!err && store)
		err = read_stored_chunks(store, query, answer);
	if (answer->size >= STORE_PAGE_BYTES)
		return end(store, answer, err);
	while (!err && frames_take(&frames, &chunk)) {
		int64_t stored = 0;

		/* A chunk that was half built may have grown, and been stored, since its copy. */
		if (store)
			err = store__ask(store, &stored,
					 "SELECT 1 FROM chunks WHERE last >= ? AND first = ?", "ff",
					 chunk.last, chunk.first);
		if (!query.span.details)
			chunk.details.size = 0;
		if (!stored && overlaps(&chunk, query.span))
			frames_put(answer, &chunk);
	}
	return end(store, answer, err);
}

static void put_element(struct bytes *answer, const void *text, size_t size)
{
	bytes__put(answer, answer->size ? "," : "[", 1);
	bytes__put(answer, text, size);
}

/* The unwritten copy is the newer, but only the store has the id that stuck, the label and note. */
static int complete_unwritten(struct store *store, json_t *incident)
{
	sqlite3_stmt *row =
		store__bind(store, "SELECT id, label, note FROM incidents" SAME_INCIDENT, "fi",
			    json_number_at(incident, "start"), (int64_t)incident_id(incident));
	int err = 0;

	if (store__next_row(store, row, &err))
		json_object_update_new(incident,
				       json_pack("{sIsoso}", "id", sqlite3_column_int64(row, 0),
						 "label", json_text(column_text(row, 1)), "note",
						 json_text(column_text(row, 2))));
	sqlite3_reset(row);
	return err;
}

/* Put out those with ids after `*after` and up to `limit`, in order. */
static void put_unwritten(struct bytes *answer, const json_t *unwritten, int64_t *after,
			  int64_t limit)
{
	for (;;) {
		const json_t *incident, *lowest = NULL;
		size_t i;

		json_array_foreach(unwritten, i, incident)
			if (incident_id(incident) > *after && incident_id(incident) <= limit &&
			    (!lowest || incident_id(incident) < incident_id(lowest)))
				lowest = incident;
		if (!lowest)
			return;
		*after = incident_id(lowest);
		put_element(answer, NULL, 0);
		put_json(answer, lowest);
	}
}

static int read_stored_incidents(struct store *store, struct store_query *query,
				 const json_t *unwritten, struct bytes *answer)
{
	static const char sql[] =
		"SELECT id, json_set(record, '$.id', id, '$.end', last, '$.label', label,"
		" '$.note', note) FROM incidents"
		" WHERE last >= ? AND +first <= ? AND id > ? AND json_valid(record) ORDER BY id";
	sqlite3_stmt *rows =
		store__bind(store, sql, "ffi", query->span.since, query->span.until, query->after);
	int err = 0;

	while (answer->size < STORE_PAGE_BYTES && store__next_row(store, rows, &err)) {
		int64_t id = sqlite3_column_int64(rows, 0);
		struct blob text = column_blob(rows, 1);

		put_unwritten(answer, unwritten, &query->after, id);
		if (query->after < id)
			put_element(answer, text.data, text.size);
		query->after = id;
	}
	sqlite3_reset(rows);
	return err;
}

int store__read_incidents(struct store *store, struct store_query query, struct bytes *answer)
{
	json_t *unwritten = json_array(), *incident;
	int err = begin(store, answer);
	size_t i;

	json_array_foreach(query.unwritten ? query.unwritten->incidents : NULL, i, incident) {
		if (err || !incident_overlaps(incident, query.span))
			continue;
		incident = json_copy(incident);
		err = store ? complete_unwritten(store, incident) : 0;
		json_array_append_new(unwritten, incident);
	}
	if (!err && store)
		err = read_stored_incidents(store, &query, unwritten, answer);
	if (answer->size < STORE_PAGE_BYTES)
		put_unwritten(answer, unwritten, &query.after, INT64_MAX);
	bytes__put(answer, answer->size ? "]" : "[]", answer->size ? 1 : 2);
	json_decref(unwritten);
	return end(store, answer, err);
}

int store__read_summary(struct store *store, struct store_query query, struct bytes *answer)
{
	static const char sql[] = "SELECT (SELECT first FROM chunks ORDER BY last LIMIT 1),"
				  " (SELECT max(last) FROM chunks),"
				  " (SELECT value FROM properties WHERE name = 'host'),"
				  " (SELECT value FROM properties WHERE name = 'socket')";
	struct cursor frames = unwritten_frames(query);
	int err = begin(store, answer);
	sqlite3_stmt *row = store ? store__bind(store, sql, "") : NULL;
	bool stored = store && store__next_row(store, row, &err);
	bool sampled = stored && sqlite3_column_type(row, 0) != SQLITE_NULL;
	double first = sampled ? sqlite3_column_double(row, 0) : NAN;
	double last = sampled ? sqlite3_column_double(row, 1) : NAN;
	struct chunk chunk;
	json_t *summary;

	while (frames_take(&frames, &chunk)) {
		first = fmin(first, chunk.first);
		last = fmax(last, chunk.last);
	}
	summary = json_pack("{so so so so}", "first", json_time(first), "last", json_time(last),
			    "host", json_text(stored ? column_text(row, 2) : NULL), "socket",
			    json_text(stored ? column_text(row, 3) : NULL));
	sqlite3_reset(row);
	put_json(answer, summary);
	json_decref(summary);
	return end(store, answer, err);
}

long store__last_incident(struct store *store)
{
	int64_t id;
	int err = store__ask(store, &id, "SELECT seq FROM sqlite_sequence WHERE name = 'incidents'",
			     "");

	return err ?: id;
}

long store__last_given_incident(struct store *store, bool unwritable, double now)
{
	long last = store__last_incident(store);
	int64_t running = 0, newest = 0;
	int err = last < 0 ? last : store__get(store, "running", &running);

	if (err || !(running || unwritable))
		return err ?: last;
	err = store__ask(store, &newest, "SELECT last FROM chunks ORDER BY id DESC LIMIT 1", "");
	return err ?: last + (long)fmax(now - (newest ?: running ?: now), 1);
}

json_t *store__read_events(struct store *store, size_t most)
{
	sqlite3_stmt *statement = store__bind(store, "SELECT input FROM events ORDER BY id LIMIT ?",
					      "i", (int64_t)most);
	json_t *events = json_array();
	int err = 0;

	while (store__next_row(store, statement, &err))
		json_array_append_new(events, json_string_nocheck(column_text(statement, 0)));
	if (err) {
		json_decref(events);
		events = NULL;
	}
	sqlite3_reset(statement);
	return events;
}
