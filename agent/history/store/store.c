#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/history/store/database.h"
#include "agent/history/store/leaves.h"
#include "util/array.h"
#include "util/error.h"

#define APPLICATION_ID 1937011820
#define BUSY_MILLISECONDS 2000
#define QUOTED(number) QUOTED_DIGITS(number)
#define QUOTED_DIGITS(number) #number

/* Pages are small because a commit rewrites several, and a chunk wastes part of its last one. */
// clang-format off
#define INCIDENTS_TABLE \
	"CREATE TABLE incidents (id INTEGER PRIMARY KEY AUTOINCREMENT, first REAL, last REAL," \
	" label TEXT, note TEXT, record TEXT);"

#define SINCE_FORMAT_2 \
	"CREATE INDEX incidents_by_start ON incidents (first);" \
	"CREATE TABLE rollups (id INTEGER PRIMARY KEY, last_id INTEGER, first REAL, last REAL," \
	" data BLOB);" \
	"CREATE TABLE steps (id INTEGER PRIMARY KEY, seconds REAL);" \
	"CREATE TABLE events (id INTEGER PRIMARY KEY, input TEXT);" \
	"CREATE TABLE announced (id INTEGER PRIMARY KEY);"

static const char schema[] =
	"PRAGMA page_size = " QUOTED(STORE_PAGE_SIZE) "; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
	"CREATE TABLE properties (name TEXT PRIMARY KEY, value) WITHOUT ROWID;"
	"CREATE TABLE layouts (id INTEGER PRIMARY KEY, names BLOB NOT NULL);"
	"CREATE TABLE chunks (id INTEGER PRIMARY KEY, first REAL, last REAL, samples INTEGER,"
	" layout INTEGER, data BLOB);"
	"CREATE INDEX chunks_by_time ON chunks (last, first);"
	"CREATE TABLE details (id INTEGER PRIMARY KEY, data BLOB);"
	INCIDENTS_TABLE SINCE_FORMAT_2
	"PRAGMA application_id = " QUOTED(APPLICATION_ID) ";"
	"PRAGMA user_version = " QUOTED(STORE_FORMAT) "; COMMIT";

/* In format 1 no two incidents could start together. One transaction, so a kill changes nothing. */
static const char migration_from_1[] =
	"BEGIN IMMEDIATE; ALTER TABLE incidents RENAME TO old;"
	INCIDENTS_TABLE
	"UPDATE sqlite_sequence SET name = 'incidents' WHERE name = 'old';"
	"INSERT INTO incidents SELECT * FROM old; DROP TABLE old;"
	SINCE_FORMAT_2
	"PRAGMA user_version = 2; COMMIT";
// clang-format on

static const char recording_settings[] =
	"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
	"PRAGMA wal_autocheckpoint = 200; PRAGMA journal_size_limit = 262144";

static const char *const suffixes[] = { "-wal", "-shm", "-journal", "" };

static int execute(struct store *store, const char *script)
{
	return sqlite3_exec(store->database, script, NULL, NULL, NULL) ? store__fail(store) : 0;
}

static void disconnect(struct store *store)
{
	for (size_t i = 0; i < STATEMENTS_MAX; i++)
		sqlite3_finalize(store->prepared[i].statement);
	memset(store->prepared, 0, sizeof(store->prepared));
	sqlite3_close(store->database);
	store->database = NULL;
}

static int check_format(struct store *store)
{
	int64_t application = 0, format = 0, tables = 0;
	int err = store__ask(store, &tables, "SELECT count(*) FROM sqlite_schema", "");

	if (!err && !tables && store->mode == STORE_RECORD)
		return execute(store, schema);
	err = err ?: store__ask(store, &application, "PRAGMA application_id", "");
	err = err ?: store__ask(store, &format, "PRAGMA user_version", "");
	if (err)
		return err;
	store->format = format;
	if (!tables)
		return error_set(ENODATA, "%s holds no history yet", store->path);
	if (application != APPLICATION_ID)
		return error_set(EFOREIGN, "%s is a database, but no stalldx store", store->path);
	if (format > STORE_FORMAT)
		return error_set(ENEWER,
				 "%s has store format %lld, and this stalldx reads up to %d: "
				 "use a newer release",
				 store->path, (long long)format, STORE_FORMAT);
	return 0;
}

static int connect_to(struct store *store, const char *name, int flags, const char *vfs)
{
	int err = 0;

	disconnect(store);
	if (sqlite3_open_v2(name, &store->database, flags | SQLITE_OPEN_NOMUTEX, vfs))
		return store__fail(store);
	sqlite3_busy_timeout(store->database, BUSY_MILLISECONDS);
	sqlite3_db_config(store->database, SQLITE_DBCONFIG_LOOKASIDE, NULL, 0, 0);
	/* Closing must leave a damaged store and its journal as they are. */
	sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_db_config(store->database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	/* This lets SQLite read a file that was cut short. */
	if (store->mode == STORE_READ)
		sqlite3_db_config(store->database, SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1, NULL);
	if (vfs)
		err = execute(store, "PRAGMA locking_mode = EXCLUSIVE");
	err = err ?: execute(store, "PRAGMA cache_size = -64; PRAGMA temp_store = MEMORY");
	return err ?: check_format(store);
}

/*
 * A reader normally indexes the journal in a file beside it. Where that cannot be made, as on a
 * read-only copy, no writer can be at work either, so it reads without locks.
 */
static int connect_without_locks(struct store *store)
{
	char name[3 * PATH_MAX + 32];
	size_t length;

	store->unlocked = true;
	snprintf(name, sizeof(name), "%s-wal", store->path);
	if (!access(name, F_OK))
		return connect_to(store, store->path, SQLITE_OPEN_READONLY, "unix-none");
	length = sprintf(name, "file:");
	for (size_t i = 0; i < PATH_MAX && store->path[i]; i++)
		length += sprintf(name + length, "%%%02x", (unsigned char)store->path[i]);
	sprintf(name + length, "?immutable=1");
	return connect_to(store, name, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
}

/* When SQLite cannot create a file it tries to read it, and reports that it does not exist. */
static int blame_directory(const char *path, int err)
{
	char copy[PATH_MAX];

	snprintf(copy, sizeof(copy), "%s", path);
	return eaccess(dirname(copy), W_OK) ? error_from_errno("cannot write %s", path) : err;
}

static int open_database(struct store *store)
{
	const char *path = store->path;
	int err;

	if (store->mode == STORE_RECORD) {
		err = connect_to(store, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL);
		err = err ?: execute(store, recording_settings);
		if (!err && store->format == 1)
			err = execute(store, migration_from_1);
		store->format = STORE_FORMAT;
		return err == -EACCES ? blame_directory(path, err) : err;
	}
	if (faccessat(AT_FDCWD, path, R_OK, AT_EACCESS))
		return error_from_errno("cannot read %s", path);
	if (store->mode == STORE_AMEND)
		return connect_to(store, path, SQLITE_OPEN_READWRITE, NULL);
	err = connect_to(store, path, SQLITE_OPEN_READONLY, NULL);
	return err == -EACCES || err == -EROFS || err == -EIO ? connect_without_locks(store) : err;
}

static void free_store(struct store *store)
{
	disconnect(store);
	bytes__release(&store->layout);
	free(store->path);
	free(store);
}

struct store *store__open(const char *path, enum store_mode mode)
{
	struct store *store = calloc(1, sizeof(*store));
	int err;

	if (!store) {
		error_no_memory();
		return NULL;
	}
	store->mode = mode;
	store->path = strdup(path);
	err = store->path ? open_database(store) : error_no_memory();
	if (!err)
		return store;
	free_store(store);
	errno = -err;
	return NULL;
}

void store__close(struct store *store)
{
	if (!store)
		return;
	/* Leave a single file that is whole by itself, unless a reader is in the way. */
	if (store->mode == STORE_RECORD && !store->failed && !store__has_moved(store)) {
		sqlite3_busy_timeout(store->database, 0);
		sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
		sqlite3_exec(store->database, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
	}
	free_store(store);
}

int store__check(struct store *store)
{
	int64_t sound;
	int err;

	/* Cached pages would hide what has happened to the file. */
	sqlite3_db_release_memory(store->database);
	err = store__ask(store, &sound, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)", "");
	if (err || sound)
		return err;
	store->failed = true;
	return error_set(ECORRUPT, "%s is damaged", store->path);
}

bool store__rest(struct store *store)
{
	sqlite3_db_release_memory(store->database);
	return !store->failed && !store->unlocked;
}

bool store__has_moved(struct store *store)
{
	int moved = 0;

	sqlite3_file_control(store->database, NULL, SQLITE_FCNTL_HAS_MOVED, &moved);
	return moved;
}

bool path_is_store(const char *path)
{
	static const char magic[] = "SQLite format 3";
	char start[sizeof(magic)] = "";
	struct stat status;
	bool is_store;
	FILE *file;

	/* Looking into a pipe would use up its first bytes. */
	if (stat(path, &status))
		return false;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode);
	file = fopen(path, "re");
	if (!file)
		return false;
	is_store = fread(start, sizeof(start), 1, file) && !memcmp(start, magic, sizeof(magic));
	fclose(file);
	return is_store;
}

uint64_t store_file_bytes(const char *path)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char name[PATH_MAX];
		struct stat status;

		snprintf(name, sizeof(name), "%s%s", path, suffixes[i]);
		if (!stat(name, &status))
			bytes += status.st_size;
	}
	return bytes;
}

int store_set_aside(const char *path, char *aside, size_t size)
{
	long long stamp = time(NULL);

	do
		snprintf(aside, size, "%s.corrupt-%lld", path, stamp++);
	while (!access(aside, F_OK));
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		char from[PATH_MAX], to[PATH_MAX];

		snprintf(from, sizeof(from), "%s%s", path, suffixes[i]);
		snprintf(to, sizeof(to), "%s%s", aside, suffixes[i]);
		if (rename(from, to) && errno != ENOENT)
			return error_from_errno("cannot set the damaged %s aside", from);
	}
	return 0;
}
