/* Summing up chunks, so that a long period can be read without them. */
#include "agent/history/store/database.h"
#include "agent/history/summary/rollup.h"

static int add_chunks(struct store *store, int64_t from, int64_t end, struct summary *summary,
		      double *last)
{
	struct chunk_reader *reader = chunk_reader__new();
	sqlite3_stmt *rows = store__select_chunks(store, from, true);
	struct span span = { -INFINITY, INFINITY, true, true };
	int err = reader ? 0 : -ENOMEM;
	bool damaged;

	while (!err && store__next_row(store, rows, &err) && sqlite3_column_int64(rows, 0) < end) {
		struct chunk chunk = chunk_of_row(rows);

		*last = fmax(*last, chunk.last);
		err = chunk_reader__visit(reader, &chunk, span, summary_add, summary, &damaged);
	}
	sqlite3_reset(rows);
	chunk_reader__free(reader);
	return err;
}

static int roll_up(struct store *store, int64_t from, int64_t end, double first)
{
	struct summary *summary =
		summary__new(first - INTERVAL_LONGEST, first + INTERVAL_LONGEST, 1);
	struct bytes packed = { 0 };
	double last = first;
	int err = summary ? add_chunks(store, from, end, summary, &last) : -ENOMEM;

	err = err ?: rollup_write(&packed, summary);
	if (!err)
		err = store__run(store, "REPLACE INTO rollups VALUES (?, ?, ?, ?, ?)", "iiffb",
				 from, end - 1, first, last,
				 (struct blob){ packed.data, packed.size });
	bytes__release(&packed);
	summary__free(summary);
	return err;
}

/* A rollup is made once a later chunk lies outside its minutes. */
int store__roll_up_step(struct store *store)
{
	static const char sql[] =
		"SELECT id, first, (SELECT min(id) FROM chunks AS later WHERE later.id > chunks.id "
		"AND"
		"  (later.first < chunks.first OR later.last >= chunks.first + ?)) FROM chunks"
		" WHERE id > coalesce((SELECT last_id FROM rollups ORDER BY id DESC LIMIT 1), 0)"
		" ORDER BY id LIMIT 1";
	sqlite3_stmt *row = store__bind(store, sql, "f", ROLLUP_SECONDS);
	int err = 0;
	bool found = store__next_row(store, row, &err);
	int64_t from = found ? sqlite3_column_int64(row, 0) : 0;
	int64_t end = found ? sqlite3_column_int64(row, 2) : 0;
	double first = found ? sqlite3_column_double(row, 1) : 0;

	sqlite3_reset(row);
	return end ? roll_up(store, from, end, first) ?: 1 : err;
}
