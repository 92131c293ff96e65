#include "agent/history/store/database.h"

#include <stdarg.h>
#include <string.h>

#include "util/error.h"

static bool lacks_a_table(struct store *store)
{
	static const char sql[] = "SELECT count(*) < 5 FROM sqlite_schema WHERE name IN"
				  " ('properties', 'layouts', 'chunks', 'details', 'incidents')";
	sqlite3_stmt *statement;
	bool lacks = !sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL) &&
		     sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_int(statement, 0);

	sqlite3_finalize(statement);
	return lacks;
}

int store__fail(struct store *store)
{
	const char *message = sqlite3_errmsg(store->database);
	int cause = sqlite3_system_errno(store->database);

	store->failed = true;
	switch (sqlite3_errcode(store->database) & 0xff) {
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return error_set(ECORRUPT, "%s is damaged or is no stalldx store: %s", store->path,
				 message);
	case SQLITE_FULL:
		return error_set(ENOSPC, "cannot write %s: the disk is full", store->path);
	case SQLITE_READONLY:
		return error_set(EROFS, "cannot write %s: it is read-only", store->path);
	case SQLITE_CANTOPEN:
		return error_set(EACCES, "cannot open %s: %s", store->path,
				 cause ? strerror(cause) : message);
	case SQLITE_IOERR:
		return error_set(EIO, "%s: %s", store->path, cause ? strerror(cause) : message);
	case SQLITE_ERROR:
		/* A statement can fail on a sound store, as on an SQLite that does not know it. */
		error_set(EIO, "%s: SQLite %s says: %s", store->path, sqlite3_libversion(),
			  message);
		if (lacks_a_table(store))
			return error_set(ECORRUPT, "%s is damaged: a table is missing",
					 store->path);
		return -(errno = EIO);
	default:
		return error_set(EIO, "%s: %s", store->path, message);
	}
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
	size_t i = 0;

	/* Past the limit, the last slot is shared. */
	while (i < STATEMENTS_MAX - 1 && store->prepared[i].sql && store->prepared[i].sql != sql)
		i++;
	if (store->prepared[i].sql == sql)
		return store->prepared[i].statement;
	sqlite3_finalize(store->prepared[i].statement);
	sqlite3_prepare_v2(store->database, sql, -1, &store->prepared[i].statement, NULL);
	store->prepared[i].sql = store->prepared[i].statement ? sql : NULL;
	return store->prepared[i].statement;
}

sqlite3_stmt *store__bind(struct store *store, const char *sql, const char *types, ...)
{
	sqlite3_stmt *statement = prepare(store, sql);
	va_list arguments;

	va_start(arguments, types);
	for (int i = 1; statement && *types; i++, types++) {
		if (*types == 'i') {
			sqlite3_bind_int64(statement, i, va_arg(arguments, int64_t));
		} else if (*types == 'f') {
			sqlite3_bind_double(statement, i, va_arg(arguments, double));
		} else if (*types == 't') {
			sqlite3_bind_text(statement, i, va_arg(arguments, const char *), -1, NULL);
		} else {
			struct blob blob = va_arg(arguments, struct blob);

			sqlite3_bind_blob(statement, i, blob.data, blob.size, NULL);
		}
	}
	va_end(arguments);
	return statement;
}

int store__finish(struct store *store, sqlite3_stmt *statement, int64_t *result)
{
	int status = statement ? sqlite3_step(statement) : SQLITE_ERROR, err;

	if (result)
		*result = status == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
	while (status == SQLITE_ROW)
		status = sqlite3_step(statement);
	err = status == SQLITE_DONE ? 0 : store__fail(store);
	sqlite3_reset(statement);
	return err;
}

bool store__next_row(struct store *store, sqlite3_stmt *statement, int *err)
{
	int status = statement ? sqlite3_step(statement) : SQLITE_ERROR;

	if (status != SQLITE_ROW && status != SQLITE_DONE)
		*err = store__fail(store);
	return status == SQLITE_ROW;
}

int store__set(struct store *store, const char *property, int64_t value)
{
	return store__run(store, "REPLACE INTO properties VALUES (?, ?)", "ti", property, value);
}

int store__get(struct store *store, const char *property, int64_t *value)
{
	return store__ask(store, value, "SELECT value FROM properties WHERE name = ?", "t",
			  property);
}

int store__end(struct store *store, int err)
{
	if (!err)
		err = store__run(store, "COMMIT", "");
	if (err)
		sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
	return err;
}
