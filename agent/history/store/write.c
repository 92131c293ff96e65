#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "agent/history/incident.h"
#include "agent/history/store/database.h"
#include "model/base/error.h"
#include "model/base/text.h"

/* Of the size limit, this is left for the journal, its index, and the writes between prunings. */
#define RESERVED_BYTES (448 << 10)
/* Details give way to samples, but those of the newest tenth of the chunks stay. */
#define DETAILED_PART 10
#define CHUNKS_PER_STEP 16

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

static int write_chunk(struct store *store, const struct chunk *chunk)
{
	int err = find_layout(store, chunk->layout);

	err = err
		      ?: store__run(store, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?, ?)",
				    "ffiib", chunk->first, chunk->last, (int64_t)chunk->samples,
				    store->layout_id, chunk->values);
	return err
		       ?: store__run(store, "REPLACE INTO details VALUES (last_insert_rowid(), ?)",
				     "b", chunk->details);
}

/* Its start identifies it. An id given while the store could not be read may be taken already. */
static int write_incident(struct store *store, const json_t *record)
{
	char *text = json_dumps(record, JSON_OUTPUT | JSON_COMPACT);
	int err;

	if (!text)
		return error_no_memory();
	err = store__run(store,
			 "INSERT INTO incidents (id, first, last, record) VALUES ("
			 " (SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM incidents WHERE id = ?1"
			 "  AND first != ?2)), ?2, ?3, ?4)"
			 " ON CONFLICT DO UPDATE SET last = ?3, record = ?4",
			 "ifft", (int64_t)incident_id(record), json_number_at(record, "start"),
			 json_number_at(record, "last"), text);
	free(text);
	return err;
}

static int write_batch(struct store *store, const struct bytes *frames, const json_t *incidents)
{
	struct cursor in = { frames->data, frames->size, false };
	int err = store__run(store, "BEGIN IMMEDIATE", "");
	struct chunk chunk;

	while (!err && frames_take(&in, &chunk))
		err = write_chunk(store, &chunk);
	for (size_t i = 0; !err && i < json_array_size(incidents); i++)
		err = write_incident(store, json_array_get(incidents, i));
	err = store__end(store, err);
	if (err)
		store->layout_id = 0;
	return err;
}

int store__write(struct store *store, const struct bytes *frames, const json_t *incidents)
{
	bool sync = false;
	int err;

	for (size_t i = 0; i < json_array_size(incidents); i++)
		sync |= !isnan(json_number_at(json_array_get(incidents, i), "end"));
	if (sync)
		sqlite3_exec(store->database, "PRAGMA synchronous = FULL", NULL, NULL, NULL);
	err = write_batch(store, frames, incidents);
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

static int used_bytes(struct store *store, int64_t *bytes)
{
	int64_t pages = 0, unused = 0, page_size = 0;
	int err = store__ask(store, &pages, "PRAGMA page_count", "");

	err = err ?: store__ask(store, &unused, "PRAGMA freelist_count", "");
	err = err ?: store__ask(store, &page_size, "PRAGMA page_size", "");
	*bytes = (pages - unused) * page_size;
	return err;
}

/* Removes something, unless only the newest chunk is left; then `exhausted` is set. */
static int remove_oldest(struct store *store, bool *exhausted)
{
	int64_t oldest = 0, newest = 0, detailed = 0, limit;
	int err = store__ask(store, &oldest, "SELECT min(id) FROM chunks", "");

	err = err ?: store__ask(store, &newest, "SELECT max(id) FROM chunks", "");
	err = err ?: store__ask(store, &detailed, "SELECT min(id) FROM details", "");
	*exhausted = oldest >= newest;
	if (err || *exhausted)
		return err;
	limit = newest - (newest - oldest) / DETAILED_PART;
	if (detailed && detailed < limit)
		return store__run(store, "DELETE FROM details WHERE id < min(?, ?)", "ii", limit,
				  detailed + CHUNKS_PER_STEP);
	return store__run(store, "DELETE FROM chunks WHERE id < min(?, ?)", "ii", newest,
			  oldest + 1 + (newest - oldest) / 256);
}

/* What the operator labelled or noted outlives its samples. */
static int remove_orphans(struct store *store)
{
	int err = store__run(store, "DELETE FROM details WHERE id < (SELECT min(id) FROM chunks)",
			     "");

	return err
		       ?: store__run(store,
				     "DELETE FROM incidents WHERE first < ("
				     " SELECT first FROM chunks ORDER BY last LIMIT 1) AND last < ("
				     " SELECT first FROM chunks ORDER BY last LIMIT 1)"
				     " AND label IS NULL AND note IS NULL",
				     "");
}

int store__prune(struct store *store, struct retention retention, double now)
{
	int err = store__run(store, "BEGIN IMMEDIATE", "");
	bool exhausted = false;
	int64_t used = 0;

	err = err
		      ?: store__run(store,
				    "DELETE FROM details WHERE id IN (SELECT id FROM chunks WHERE "
				    "last < ?)",
				    "f", now - retention.seconds);
	err = err
		      ?: store__run(store, "DELETE FROM chunks WHERE last < ?", "f",
				    now - retention.seconds);
	while (!err && !exhausted) {
		err = remove_orphans(store) ?: used_bytes(store, &used);
		if (err || (uint64_t)used + RESERVED_BYTES <= retention.bytes)
			break;
		err = remove_oldest(store, &exhausted);
	}
	err = err ?: store__run(store, "PRAGMA incremental_vacuum", "");
	return store__end(store, err);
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
