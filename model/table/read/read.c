#include "model/table/read/formats.h"
#include "util/error.h"

static int interpret(struct grid *grid, const struct timestamp_opts *times, struct table **table)
{
	if (!grid->row_count)
		return error_set(EINVAL, "%s is empty%s", grid->source,
				 grid->cut_short ? ": its gzip stream is truncated" : "");
	if (grid->rows[0].cells[0] == '{' || !strncmp(grid->rows[0].cells, "[{", 2))
		return error_set(EINVAL, "%s is JSON; a table is CSV, TSV or 'sadf -d' output",
				 grid->source);
	if (sadf_recognises(grid))
		return sadf_read(grid, times, table);
	return delimited_read(grid, times, table);
}

/* Make a table of the grid, whose reading ended with `err`, and release the grid. */
static struct table *finish(struct grid *grid, int err, const struct table_opts *given)
{
	struct table_opts opts = given ? *given : (struct table_opts){ 0 };
	struct table *table = NULL;

	if (!err)
		err = interpret(grid, &opts.times, &table);
	grid__release(grid);
	if (err || !table) {
		table__free(table);
		errno = -err;
		return NULL;
	}
	if (grid->cut_short)
		table__warn(table, "the gzip stream is truncated; its %zu whole rows are read",
			    table->rows);
	if (!opts.quiet)
		table__print_warnings(table);
	return table;
}

struct table *table__read_opts(const char *path, const struct table_opts *opts)
{
	struct grid grid;

	return finish(&grid, grid__read(&grid, path, TABLE_MAX_BYTES), opts);
}

struct table *table__read(const char *path)
{
	return table__read_opts(path, NULL);
}

struct table *table__parse(const char *source, const void *data, size_t size,
			   const struct table_opts *opts)
{
	struct grid grid;

	return finish(&grid, grid__parse(&grid, source, data, size), opts);
}
