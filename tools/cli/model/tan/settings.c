#include <string.h>

#include "tools/cli/model/tan/tan_cli.h"
#include "util/array.h"
#include "util/error.h"

/* Cut "parent>child" or "parent -> child" in two, in place. */
static int parse_edge(struct tan_edge *edge, char *text)
{
	char *arrow = strchr(text, '>'), *end = arrow;

	if (!arrow || arrow == text || !arrow[1])
		return error_set(EINVAL, "edges: '%s' is not PARENT>CHILD (quote it for the shell)",
				 text);
	if (end[-1] == '-')
		end--;
	while (end > text && end[-1] == ' ')
		end--;
	*end = '\0';
	*edge = (struct tan_edge){ text, arrow + 1 + strspn(arrow + 1, " ") };
	return 0;
}

static int read_names(struct tan_settings *settings, const struct cli_args *args)
{
	struct tan_opts *opts = &settings->opts;
	int err = 0;

	if (name_list__split(&settings->forced, cli_text(args, "force")) ||
	    name_list__split(&settings->banned, cli_text(args, "ban")) ||
	    name_list__split(&settings->edge_texts, cli_text(args, "edges")))
		return error_no_memory();
	if (settings->edge_texts.count >= TAN_MAX_METRICS)
		return error_set(E2BIG, "a tree has at most %d edges", TAN_MAX_METRICS - 1);
	for (size_t i = 0; !err && i < settings->edge_texts.count; i++)
		err = parse_edge(&settings->edges[i], (char *)settings->edge_texts.names[i]);
	opts->forced = settings->forced.names;
	opts->forced_count = settings->forced.count;
	opts->banned = settings->banned.names;
	opts->banned_count = settings->banned.count;
	opts->edges = settings->edges;
	opts->edge_count = settings->edge_texts.count;
	return err;
}

int tan_settings__read(struct tan_settings *settings, const struct cli_args *args)
{
	static const char *const transforms[] = { [TAN_TRANSFORM_AUTO] = "auto",
						  [TAN_TRANSFORM_NONE] = "none",
						  [TAN_TRANSFORM_LOG] = "log" };
	const char *word = cli_text(args, "transform");
	int transform = word ? cli_match(word, transforms, ARRAY_SIZE(transforms), "transform")
			     : TAN_TRANSFORM_AUTO;
	struct tan_opts *opts = &settings->opts;
	long most = 0;
	int err =
		transform < 0 ? transform : cli_integer(args, "metrics", 1, TAN_MAX_METRICS, &most);

	if (!err)
		err = cli_number(args, "prior", 0.000001, 0.999999, &opts->prior);
	if (!err)
		err = cli_number(args, "floor", 1e-9, 1, &opts->variance_floor);
	if (err)
		return err;
	opts->transform = transform;
	opts->max_metrics = most;
	return read_names(settings, args);
}

void tan_settings__release(struct tan_settings *settings)
{
	name_list__release(&settings->forced);
	name_list__release(&settings->banned);
	name_list__release(&settings->edge_texts);
}

int require_feature(const struct table *table, const struct dataset *dataset, const char *name)
{
	const struct column *column;

	if (dataset__find(dataset, name) >= 0)
		return 0;
	column = table__require(table, name);
	if (!column)
		return error_known_negative(-errno);
	if (dataset__find(dataset, column->name) >= 0)
		return error_set(ENOENT, "no metric '%s'; did you mean '%s'?", name, column->name);
	return error_set(EINVAL,
			 "'%s' is not a feature: it is text, a time, ignored, or part of the task",
			 name);
}

int tan_settings__check(const struct tan_settings *settings, const struct table *table,
			const struct dataset *dataset)
{
	const struct tan_opts *opts = &settings->opts;
	int err = 0;

	for (size_t i = 0; !err && i < opts->forced_count; i++)
		err = require_feature(table, dataset, opts->forced[i]);
	for (size_t i = 0; !err && i < opts->banned_count; i++)
		err = require_feature(table, dataset, opts->banned[i]);
	for (size_t i = 0; !err && i < opts->edge_count; i++) {
		err = require_feature(table, dataset, opts->edges[i].parent);
		if (!err)
			err = require_feature(table, dataset, opts->edges[i].child);
	}
	return err;
}
