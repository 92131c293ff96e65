#include "agent/history/store/database.h"
#include "model/base/error.h"

json_t *store_query__to_json(struct store_query query)
{
	const struct span *span = &query.span;

	return json_pack("{so* so* sb sI}", "since", json_real(span->since), "until",
			 json_real(span->until), "details", span->details, "after",
			 (json_int_t)query.after);
}

struct store_query store_query_from_json(const json_t *parameters)
{
	const json_t *since = json_object_get(parameters, "since");
	const json_t *until = json_object_get(parameters, "until");

	return (struct store_query){
		.span = { json_is_number(since) ? json_number_value(since) : -INFINITY,
			  json_is_number(until) ? json_number_value(until) : INFINITY,
			  json_is_true(json_object_get(parameters, "details")) },
		.after = json_integer_value(json_object_get(parameters, "after")),
	};
}

static int read_page(struct store *store, sqlite3_stmt *statement, struct bytes *answer,
		     void (*put_row)(struct bytes *answer, sqlite3_stmt *row))
{
	int status = SQLITE_ERROR, err = 0;

	bytes__clear(answer);
	while (statement && answer->size < STORE_PAGE_BYTES &&
	       (status = sqlite3_step(statement)) == SQLITE_ROW)
		put_row(answer, statement);
	if (status != SQLITE_ROW && status != SQLITE_DONE)
		err = store__fail(store);
	sqlite3_reset(statement);
	return err ?: answer->failed ? error_no_memory() : 0;
}

static struct blob column_blob(sqlite3_stmt *row, int column)
{
	const void *data = sqlite3_column_blob(row, column);

	return (struct blob){ data, data ? sqlite3_column_bytes(row, column) : 0 };
}

static void put_chunk(struct bytes *answer, sqlite3_stmt *row)
{
	frames_put(answer, &(struct chunk){ .id = sqlite3_column_int64(row, 0),
					    .first = sqlite3_column_double(row, 1),
					    .last = sqlite3_column_double(row, 2),
					    .samples = sqlite3_column_int64(row, 3),
					    .layout = column_blob(row, 4),
					    .values = column_blob(row, 5),
					    .details = column_blob(row, 6) });
}

/* The index bounds the ids, and their order is that of recording whatever the clock did. */
int store__read_chunks(struct store *store, struct store_query query, struct bytes *answer)
{
	static const char sql[] =
		"SELECT id, first, last, samples, (SELECT names FROM layouts WHERE id = layout),"
		" data, (SELECT data FROM details WHERE ?4 AND details.id = chunks.id)"
		" FROM chunks NOT INDEXED WHERE last >= ?1 AND first <= ?2"
		" AND id > iif(?3, ?3, (SELECT min(id) - 1 FROM chunks INDEXED BY chunks_by_time"
		"  WHERE last >= ?1 AND first <= ?2))"
		" AND id <= iif(?2 > 1e300, 1 << 62, (SELECT max(id) FROM chunks"
		"  INDEXED BY chunks_by_time WHERE last >= ?1 AND first <= ?2)) ORDER BY id";

	return read_page(store,
			 store__bind(store, sql, "ffii", query.span.since, query.span.until,
				     query.after, (int64_t)query.span.details),
			 answer, put_chunk);
}

static void put_text(struct bytes *answer, sqlite3_stmt *row)
{
	struct blob text = column_blob(row, 0);

	bytes__put(answer, text.data, text.size);
}

static void put_element(struct bytes *answer, sqlite3_stmt *row)
{
	bytes__put(answer, answer->size ? "," : "[", 1);
	put_text(answer, row);
}

int store__read_incidents(struct store *store, struct store_query query, struct bytes *answer)
{
	static const char sql[] =
		"SELECT json_set(record, '$.id', id, '$.end', last, '$.label', label, '$.note', "
		"note)"
		" FROM incidents WHERE last >= ? AND +first <= ? AND id > ? AND json_valid(record)"
		" ORDER BY id";
	int err = read_page(
		store,
		store__bind(store, sql, "ffi", query.span.since, query.span.until, query.after),
		answer, put_element);

	if (!answer->size)
		bytes__put(answer, "[", 1);
	bytes__put(answer, "]", 1);
	return err;
}

int store__read_summary(struct store *store, struct store_query query, struct bytes *answer)
{
	static const char sql[] =
		"SELECT json_object('first', (SELECT first FROM chunks ORDER BY last LIMIT 1),"
		" 'last', (SELECT max(last) FROM chunks),"
		" 'host', (SELECT value FROM properties WHERE name = 'host'),"
		" 'socket', (SELECT value FROM properties WHERE name = 'socket'))";

	(void)query;
	return read_page(store, store__bind(store, sql, ""), answer, put_text);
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
	int status = SQLITE_ERROR;

	while (statement && (status = sqlite3_step(statement)) == SQLITE_ROW)
		json_array_append_new(events, json_string_nocheck((const char *)sqlite3_column_text(
						      statement, 0)));
	if (status != SQLITE_DONE) {
		store__fail(store);
		json_decref(events);
		events = NULL;
	}
	sqlite3_reset(statement);
	return events;
}
