/* What the files of the store share: its connection, and statements in one call. */
#pragma once

#include <sqlite3.h>

#include "agent/history/store/store.h"

#define STATEMENTS_MAX 48

struct store {
	sqlite3 *database;
	char *path;
	enum store_mode mode;
	int format; /* readers take format 1 as it is */
	bool unlocked;
	bool failed; /* at any time */
	struct {
		const char *sql;
		sqlite3_stmt *statement;
	} prepared[STATEMENTS_MAX];
	struct bytes layout; /* the last that was written, and its row */
	int64_t layout_id;
	double downtime; /* before the next chunk, a gap up to this long is believed */
};

/* An error from the connection's last failure. */
int store__fail(struct store *store);

/*
 * The statement for a string constant, bound to the arguments; reset it after use. `types` has a
 * letter for each: i (int64_t), f (double), t (text or NULL) or b (struct blob).
 */
sqlite3_stmt *store__bind(struct store *store, const char *sql, const char *types, ...);

/*
 * Run a statement, which is NULL if binding failed, to its end. `result`, unless it is NULL, gets
 * the first column of the first row, or 0.
 */
int store__finish(struct store *store, sqlite3_stmt *statement, int64_t *result);

#define store__run(store, ...) store__finish(store, store__bind(store, __VA_ARGS__), NULL)
#define store__ask(store, result, ...) store__finish(store, store__bind(store, __VA_ARGS__), result)

/* Whether a statement, which is NULL if binding failed, has another row. Reset it after use. */
bool store__next_row(struct store *store, sqlite3_stmt *statement, int *err);

/* Chunks from an id on, with or without details, and one of those rows. */
sqlite3_stmt *store__select_chunks(struct store *store, int64_t from, bool details);
struct chunk chunk_of_row(sqlite3_stmt *row);

/* Finds an incident by its start and the id that its writer gave it, which another may have taken.
 */
#define SAME_INCIDENT \
	" WHERE first = ? AND iif(json_valid(record), json_extract(record, '$.id'), 0) = ?"

/* A property that was never set is 0. */
int store__set(struct store *store, const char *property, int64_t value);
int store__get(struct store *store, const char *property, int64_t *value);

/* Commit the open transaction if `err` is 0, and else roll it back. */
int store__end(struct store *store, int err);
