#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#include "agent/core/incidents/incidents.h"
#include "agent/history/store/database.h"
#include "util/text.h"

/* While samples are being taken, a longer gap is a step of the clock or a suspend. */
#define LATENESS_SECONDS 60

int store__sign(struct store *store, const char *socket)
{
	struct utsname system;

	uname(&system);
	return store__run(store, "REPLACE INTO properties VALUES ('host', ?), ('socket', ?)", "tt",
			  PRINTABLE(system.nodename), socket ? PRINTABLE(socket) : NULL);
}

static int find_layout(struct store *store, struct blob names)
{
	int err;

	if (store->layout_id && names.size == store->layout.size &&
	    !memcmp(names.data, store->layout.data, names.size))
		return 0;
	bytes__clear(&store->layout);
	bytes__put(&store->layout, names.data, names.size);
	err = store__ask(store, &store->layout_id, "SELECT id FROM layouts WHERE names = ?", "b",
			 names);
	if (err || store->layout_id)
		return err;
	err = store__run(store, "INSERT INTO layouts (names) VALUES (?)", "b", names);
	store->layout_id = sqlite3_last_insert_rowid(store->database);
	return err;
}

/* Time that the clock shows and that may never have passed is noted, and ages nothing. */
static int note_step(struct store *store, const struct chunk *chunk, double interval)
{
	return store__run(
		store,
		"REPLACE INTO steps SELECT id + 1, ?1 - last FROM chunks"
		" WHERE id = (SELECT max(id) FROM chunks) AND ?1 - last NOT BETWEEN 0 AND ?2",
		"ff", chunk->first, fmax(store->downtime, 2 * interval + LATENESS_SECONDS));
}

static int write_chunk(struct store *store, const struct chunk *chunk, double interval)
{
	int err = find_layout(store, chunk->layout) ?: note_step(store, chunk, interval);

	store->downtime = 0;
	if (err)
		return err;
	return store__run(store, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?)", "ffiib",
			  chunk->first, chunk->last, (int64_t)chunk->samples, store->layout_id,
			  chunk->values)
		       ?: store__run(store, "REPLACE INTO details VALUES (last_insert_rowid(), ?)",
				     "b", chunk->details);
}

static int put_incident(struct store *store, const json_t *record, const char *text)
{
	double first = json_number_at(record, "start"), last = json_number_at(record, "last");
	int err = store__run(store, "UPDATE incidents SET last = ?, record = ?" SAME_INCIDENT,
			     "ftfi", last, text, first, (int64_t)incident_id(record));

	if (err || sqlite3_changes(store->database))
		return err;
	return store__run(store,
			  "INSERT INTO incidents (id, first, last, record) VALUES ("
			  " (SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM incidents WHERE id = ?1)),"
			  " ?2, ?3, ?4)",
			  "ifft", (int64_t)incident_id(record), first, last, text);
}

static int write_incident(struct store *store, const json_t *record, bool announced)
{
	char *text = json_dumps(record, JSON_OUTPUT | JSON_COMPACT);
	int err = text ? put_incident(store, record, text) : error_no_memory();
	int64_t id = incident_id(record);

	free(text);
	if (!err && !isnan(json_number_at(record, "end")))
		return store__run(store, "DELETE FROM announced WHERE id = ?", "i", id);
	if (!err && announced)
		return store__run(store, "INSERT OR IGNORE INTO announced VALUES (?)", "i", id);
	return err;
}

static int run_for_each(struct store *store, const char *sql, const json_t *texts)
{
	int err = 0;

	for (size_t i = 0; !err && i < json_array_size(texts); i++)
		err = store__run(store, sql, "t", json_string_value(json_array_get(texts, i)));
	return err;
}

static int write_batch(struct store *store, const struct batch *batch)
{
	static const char strike_off[] =
		"DELETE FROM events WHERE id = (SELECT min(id) FROM events WHERE input = ?)";
	struct cursor in = { batch->frames.data, batch->frames.size, false };
	int err = store__run(store, "BEGIN IMMEDIATE", "");
	struct chunk chunk;

	while (!err && frames_take(&in, &chunk))
		err = write_chunk(store, &chunk, batch->interval);
	for (size_t i = 0; !err && i < json_array_size(batch->incidents); i++)
		err = write_incident(store, json_array_get(batch->incidents, i), batch->announced);
	err = err ?: run_for_each(store, "INSERT INTO events VALUES (NULL, ?)", batch->events);
	err = err ?: run_for_each(store, strike_off, batch->delivered);
	err = store__end(store, err);
	if (err)
		store->layout_id = 0;
	return err;
}

int store__write(struct store *store, const struct batch *batch)
{
	bool sync = false;
	int err;

	for (size_t i = 0; i < json_array_size(batch->incidents); i++)
		sync |= !isnan(json_number_at(json_array_get(batch->incidents, i), "end"));
	if (sync)
		sqlite3_exec(store->database, "PRAGMA synchronous = FULL", NULL, NULL, NULL);
	err = write_batch(store, batch);
	if (sync)
		sqlite3_exec(store->database, "PRAGMA synchronous = NORMAL", NULL, NULL, NULL);
	/*
	 * The first reader after a commit writes a mark to the journal's mapped index. Make it
	 * ourselves: on a disk that froze since, that page fault would hang the reader.
	 */
	if (!err)
		store__run(store, "SELECT max(id) FROM layouts", "");
	return err;
}

static int close_announced(struct store *store)
{
	static const char sql[] =
		"INSERT INTO events SELECT NULL, json_set(json_remove(record, '$.folded'),"
		"  '$.event', 'close', '$.end', json_extract(record, '$.last'),"
		"  '$.host', (SELECT value FROM properties WHERE name = 'host'))"
		" FROM announced JOIN incidents USING (id) WHERE json_valid(record) ORDER BY id";

	return store__run(store, sql, "") ?: store__run(store, "DELETE FROM announced", "");
}

static int take_incident_ids(struct store *store, long last)
{
	long stored = store__last_incident(store);

	if (stored < 0 || stored >= last)
		return stored < 0 ? stored : 0;
	return store__run(store, "DELETE FROM sqlite_sequence WHERE name = 'incidents'", "")
		       ?: store__run(store, "INSERT INTO sqlite_sequence VALUES ('incidents', ?)",
				     "i", (int64_t)last);
}

int store__begin_run(struct store *store, bool first, long last_incident)
{
	int err = store__run(store, "BEGIN IMMEDIATE", "");

	if (!err && first)
		err = close_announced(store);
	err = err ?: store__set(store, "running", time(NULL));
	return store__end(store, err ?: take_incident_ids(store, last_incident));
}

int store__finish_run(struct store *store)
{
	return store__set(store, "running", 0);
}

int store__annotate(struct store *store, long id, const char *label, const char *note)
{
	int err = store__run(store,
			     "UPDATE incidents SET label = nullif(coalesce(?, label), ''),"
			     " note = nullif(coalesce(?, note), '') WHERE id = ?",
			     "tti", label, note, (int64_t)id);

	if (!err && !sqlite3_changes(store->database))
		return error_set(ENOENT, "there is no incident %ld", id);
	return err;
}
