/* The limits of a store, and keeping it within them. */
#include "agent/history/store/database.h"

/* Of the size limit, this is left for the journal, its index, and the writes between prunings. */
#define RESERVED_BYTES (448 << 10)
/* Details give way to samples, but those of the newest tenth of the chunks stay. */
#define DETAILED_PART 10
/*
 * A step is one transaction. SQLite searches its list of free pages for each page that it moves,
 * so freeing much at once would take quadratic time.
 */
#define ROWS_PER_STEP 32
#define PAGES_PER_STEP "1024"
/* A store that is a little over a default was kept under it: pruning comes only now and then. */
#define OVERSHOOT 1.01
#define ROOM_TO_GROW 1.1

static int used_bytes(struct store *store, int64_t *bytes)
{
	int64_t pages = 0, unused = 0, page_size = 0;
	int err = store__ask(store, &pages, "PRAGMA page_count", "");

	err = err ?: store__ask(store, &unused, "PRAGMA freelist_count", "");
	err = err ?: store__ask(store, &page_size, "PRAGMA page_size", "");
	*bytes = (pages - unused) * page_size + RESERVED_BYTES;
	return err;
}

/* Where a store remembers no limit, what it holds shows what it was allowed. */
static double settle(double stated, double remembered, double held, double usual)
{
	if (stated > 0)
		return stated;
	if (remembered > 0)
		return fmax(remembered, usual);
	return held > usual * OVERSHOOT ? ceil(held * ROOM_TO_GROW) : usual;
}

int store__settle_limits(struct store *store, struct retention *limits, double now)
{
	int64_t seconds = 0, bytes = 0, oldest = 0, used = 0;
	int err = store__get(store, "max_age", &seconds) ?: store__get(store, "max_size", &bytes);

	err = err ?: store__ask(store, &oldest, "SELECT min(last) FROM chunks", "");
	err = err ?: used_bytes(store, &used);
	if (err)
		return err;
	limits->seconds = settle(limits->seconds, seconds, oldest ? now - oldest : 0,
				 RETENTION_DEFAULT.seconds);
	limits->bytes = settle(limits->bytes, bytes, used, RETENTION_DEFAULT.bytes);
	/* A downtime that would expire everything cannot be told from a wrong clock. */
	if (!store->layout_id)
		store->downtime = fmax(seconds, limits->seconds);
	return store__set(store, "max_age", ceil(limits->seconds))
		       ?: store__set(store, "max_size", limits->bytes);
}

/* A chunk is as much older than the newest as their times say, less the steps between them. */
static int remove_expired(struct store *store, double seconds)
{
	static const char sql[] =
		"DELETE FROM chunks WHERE id IN (SELECT id FROM ("
		" SELECT id, (SELECT last FROM chunks ORDER BY id DESC LIMIT 1) - last"
		"  - (SELECT total(seconds) FROM steps WHERE steps.id > old.id) AS age"
		" FROM chunks AS old WHERE age >= 0 ORDER BY id LIMIT ?) WHERE age > ?)";

	return store__run(store, sql, "if", (int64_t)ROWS_PER_STEP, seconds);
}

/* The newest chunk always stays. */
static int remove_oldest(struct store *store)
{
	int64_t oldest = 0, newest = 0, detailed = 0, limit;
	int err = store__ask(store, &oldest, "SELECT min(id) FROM chunks", "");

	err = err ?: store__ask(store, &newest, "SELECT max(id) FROM chunks", "");
	err = err ?: store__ask(store, &detailed, "SELECT min(id) FROM details", "");
	if (err)
		return err;
	limit = newest - (newest - oldest) / DETAILED_PART;
	if (detailed && detailed < limit)
		return store__run(store, "DELETE FROM details WHERE id < min(?, ?)", "ii", limit,
				  detailed + ROWS_PER_STEP);
	return store__run(store, "DELETE FROM chunks WHERE id < min(?, ?, ?)", "iii", newest,
			  oldest + 1 + (newest - oldest) / 256, oldest + ROWS_PER_STEP);
}

/* What the operator labelled or noted outlives its samples. */
static int remove_orphans(struct store *store)
{
	static const char *const statements[] = {
		"DELETE FROM details WHERE id IN (SELECT id FROM details"
		" WHERE id < (SELECT min(id) FROM chunks) LIMIT ?)",
		"DELETE FROM rollups WHERE id IN (SELECT id FROM rollups"
		" WHERE id < (SELECT min(id) FROM chunks) LIMIT ?)",
		"DELETE FROM steps WHERE id IN (SELECT id FROM steps"
		" WHERE id <= (SELECT min(id) FROM chunks) LIMIT ?)",
		"DELETE FROM incidents WHERE id IN (SELECT id FROM incidents,"
		"  (SELECT first AS oldest FROM chunks ORDER BY last LIMIT 1)"
		" WHERE first < oldest AND last < oldest AND label IS NULL AND note IS NULL"
		"  AND id NOT IN announced LIMIT ?)",
	};
	int err = 0;

	for (size_t i = 0; !err && i < sizeof(statements) / sizeof(*statements); i++)
		err = store__run(store, statements[i], "i", (int64_t)ROWS_PER_STEP);
	return err;
}

int store__prune_step(struct store *store, struct retention limits)
{
	int changes = sqlite3_total_changes(store->database);
	int err = store__run(store, "BEGIN IMMEDIATE", "");
	int64_t used = 0, unused = 0, left = 0;

	err = err ?: remove_expired(store, limits.seconds);
	err = err ?: remove_orphans(store);
	err = err ?: used_bytes(store, &used);
	if (!err && (uint64_t)used > limits.bytes &&
	    changes == sqlite3_total_changes(store->database))
		err = remove_oldest(store);
	err = err ?: store__ask(store, &unused, "PRAGMA freelist_count", "");
	err = err ?: store__run(store, "PRAGMA incremental_vacuum(" PAGES_PER_STEP ")", "");
	err = err ?: store__ask(store, &left, "PRAGMA freelist_count", "");
	err = store__end(store, err);
	return err ?: changes != sqlite3_total_changes(store->database) || left < unused;
}
