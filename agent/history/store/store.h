/* The SQLite file that holds chunks and incidents (docs/history.md). */
#pragma once

#include "agent/history/encoding/chunk.h"

#define STORE_FORMAT 1
#define STORE_NAME "history.db"

/* Besides the usual codes: the file is damaged or no store, and it is of a newer format. */
#define ECORRUPT EBADMSG
#define ENEWER EPROTONOSUPPORT

enum store_mode {
	STORE_READ,
	STORE_AMEND, /* change a store that exists */
	STORE_RECORD /* create it if need be, and add samples */
};

struct store;

/* A store is for one thread at a time. */
struct store *store__open(const char *path, enum store_mode mode);
void store__close(struct store *store);

/* Read every page, looking for damage. */
int store__check(struct store *store);

/* Free its cache. False if it should be closed instead: it has failed, or reads without locks. */
bool store__rest(struct store *store);

/* Whether the file was deleted or renamed since it was opened. */
bool store__has_moved(struct store *store);

/* What the file and its journal take on the disk. */
uint64_t store_file_bytes(const char *path);

/* Rename a store and its journal to a name that is not taken, which is returned in `aside`. */
int store_set_aside(const char *path, char *aside, size_t size);

/* Writing. */

struct retention {
	double seconds;
	uint64_t bytes;
};

/* Note this host's name, and the socket of the agent that writes, which may be NULL. */
int store__sign(struct store *store, const char *socket);

/*
 * Add chunks, and add or update incident records, all or nothing. A batch with a closed incident
 * is also synced to the disk.
 */
int store__write(struct store *store, const struct bytes *frames, const json_t *incidents);

/* Remove the oldest data until the rest is within the limits. */
int store__prune(struct store *store, struct retention retention, double now);

int store__annotate(struct store *store, long id, const char *label, const char *note);

/* Reading. */

struct store_query {
	struct span span;
	int64_t after; /* only ids above this one: the last of the previous page */
};

json_t *store_query__to_json(struct store_query query);
struct store_query store_query_from_json(const json_t *parameters);

/* Answers come in pages, so that no request makes the agent hold much. A shorter one is last. */
#define STORE_PAGE_BYTES (256 << 10)

/* Each replaces `answer`. */
typedef int (*store_reader)(struct store *store, struct store_query query, struct bytes *answer);

/* A page of frames. */
int store__read_chunks(struct store *store, struct store_query query, struct bytes *answer);

/* A page of incident records as a JSON array. None is open: only their agent knows that. */
int store__read_incidents(struct store *store, struct store_query query, struct bytes *answer);

/* JSON: {"first", "last", "host", "socket"}, each null if there is none. */
int store__read_summary(struct store *store, struct store_query query, struct bytes *answer);

/* The highest incident id ever given. */
long store__last_incident(struct store *store);
