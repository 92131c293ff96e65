#include "model/annotate/annotate.h"
#include "tools/cli/data/data.h"
#include "util/error.h"

static int read_whole(struct grid *grid, const char *path)
{
	int err = grid__read(grid, path, ANNOTATION_MAX_BYTES);

	if (!err && grid->cut_short)
		return error_set(EBADMSG, "%s: the gzip stream is truncated", grid->source);
	return err;
}

static int apply_log(struct annotator *annotator, const char *log_path, const char *map_path)
{
	struct grid log, map = { 0 };
	int err = read_whole(&log, log_path);

	if (!err && map_path)
		err = read_whole(&map, map_path);
	if (!err)
		err = annotator__read_log(annotator, &log, map_path ? &map : NULL);
	grid__release(&map);
	grid__release(&log);
	return err;
}

static int apply_spans(struct annotator *annotator, const char *path)
{
	struct grid spans;
	int err = read_whole(&spans, path);

	if (!err)
		err = annotator__read_spans(annotator, &spans);
	grid__release(&spans);
	return err;
}

static int annotate(struct annotator *annotator, const struct cli_args *args)
{
	const char *log = cli_text(args, "log"), *spans = cli_text(args, "spans");
	const char *name = cli_text(args, "label") ? cli_text(args, "label") : "label";
	const struct table *table = annotator->table;
	int err = log ? apply_log(annotator, log, cli_text(args, "map")) : 0;

	if (!err && spans)
		err = apply_spans(annotator, spans);
	if (!err)
		err = annotator__finish(annotator, name);
	if (err)
		return err;
	return data_write(args, table,
			  json_pack("{sI sI so}", "spans", (json_int_t)annotator->span_count,
				    "set_aside", (json_int_t)annotator->set_aside, "labels",
				    data_count_values(table, table__find(table, name))));
}

int data_annotate(const struct cli_args *args)
{
	struct timestamp_opts times;
	struct annotator annotator;
	struct table *table;
	int err = data_time_opts(args, &times);

	if (err)
		return err;
	if (!cli_text(args, "log") && (!cli_text(args, "spans") || cli_text(args, "map")))
		return error_set(EINVAL,
				 "give 'log FILE', with or without a 'map', or 'spans FILE'");
	table = data_read(args, cli_text(args, "file"));
	if (!table)
		return error_known_negative(-errno);
	err = annotator__init(&annotator, table, &times);
	if (!err)
		err = annotate(&annotator, args);
	annotator__release(&annotator);
	table__free(table);
	return err;
}
