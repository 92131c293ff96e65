#include <stdio.h>
#include <string.h>

#include "agent/history/summary/summary.h"
#include "tools/cli/source.h"
#include "tools/cli/target.h"
#include "tools/cli/view/period.h"
#include "tools/cli/view/usage_words.h"
#include "util/error.h"
#include "util/text.h"

#define ROWS_MAX 60
#define SHORTEST_ROW_SECONDS 10

static struct summary *summarise(const struct cli_args *args)
{
	struct span span;
	struct source *source = cli_span(args, &span) ? NULL : cli_open_source(args);
	struct summary *summary = NULL;
	int err = source ? period_clamp(source, &span) : -EIO;

	if (!err) {
		double rows = floor((span.until - span.since) / SHORTEST_ROW_SECONDS);

		span = period_with_slack(span);
		summary = summary__new(span.since, span.until, fmin(fmax(rows, 1), ROWS_MAX));
		err = summary ? source__summarise(source, span, summary) : -ENOMEM;
	}
	cli_close_source(source);
	if (!err && !summary->services.count)
		err = error_set(ENODATA, "no usage by service was recorded in that period");
	if (!err)
		series_set__sort(&summary->services);
	if (!err)
		return summary;
	summary__free(summary);
	return NULL;
}

static json_t *named(const char *name, const struct usage *usage, double seconds)
{
	json_t *service = json_pack("{so}", "name", json_text(name));

	json_object_update_new(service, usage__to_json(usage, seconds));
	return service;
}

static int list(const struct cli_args *args)
{
	struct summary *summary = summarise(args);
	json_t *services = json_array(), *service;
	int width = strlen("service");
	size_t i;

	for (i = 0; summary && i < summary->services.count; i++) {
		const struct service_usage *total = &summary->services.of[i]->total;

		json_array_append_new(services,
				      named(total->name, &total->usage, summary->services.seconds));
		width = fmax(width, strlen(PRINTABLE(total->name)));
	}
	summary__free(summary);
	if (summary && cli_options.json)
		return cli_print_json(services);
	if (summary)
		printf("%-*s " USAGE_FORMAT "\n", width, "service", USAGE_HEADINGS);
	json_array_foreach(services, i, service) {
		struct usage_words words = usage_words(service);

		printf("%-*s " USAGE_FORMAT "\n", width, PRINTABLE(json_text_at(service, "name")),
		       USAGE_COLUMNS(words));
	}
	json_decref(services);
	return summary ? 0 : -EIO;
}

/* A name may stand for several, as a pod's does for its containers. `slice` is -1 for all time. */
static struct usage sum_matching(const struct series_set *set, const char *name, long slice)
{
	struct usage sum = { 0 };

	for (size_t i = 0; i < set->count; i++) {
		const struct series *series = set->of[i];

		if (service_name_matches(series->total.name, name))
			usage__add(&sum, slice < 0 ? &series->total.usage : &series->slices[slice],
				   1);
	}
	return sum;
}

static json_t *describe(const struct series_set *set, const char *name)
{
	struct usage usage = sum_matching(set, name, -1);
	double length = (set->until - set->since) / set->slice_count;
	json_t *service, *history;

	if (!usage.thread_seconds && !usage__weight(&usage)) {
		error_set(ENOENT,
			  "no service called '%s' was recorded in that period; 'stalldx service "
			  "list' shows them",
			  name);
		return NULL;
	}
	service = named(name, &usage, set->seconds);
	json_object_set_new(service, "history", history = json_array());
	for (size_t slice = 0; slice < set->slice_count; slice++) {
		json_t *row;

		if (!(set->slice_seconds[slice] > 0))
			continue;
		usage = sum_matching(set, name, slice);
		row = json_pack("{soso}", "start", json_time(set->since + slice * length), "end",
				json_time(set->since + (slice + 1) * length));
		json_object_update_new(row, usage__to_json(&usage, set->slice_seconds[slice]));
		json_array_append_new(history, row);
	}
	return service;
}

static int show(const struct cli_args *args)
{
	struct summary *summary;
	struct usage_words words;
	json_t *service, *row;
	size_t i;

	if (!args->operand_count)
		return list(args);
	summary = summarise(args);
	service = summary ? describe(&summary->services, args->operands[0]) : NULL;
	summary__free(summary);
	if (!service || cli_options.json)
		return service ? cli_print_json(service) : -EIO;
	printf("%-19s " USAGE_FORMAT "\n", "from", USAGE_HEADINGS);
	json_array_foreach(json_object_get(service, "history"), i, row) {
		words = usage_words(row);
		printf("%-19s " USAGE_FORMAT "\n", LOCAL_TIME(json_number_at(row, "start")),
		       USAGE_COLUMNS(words));
	}
	words = usage_words(service);
	printf("%-19s " USAGE_FORMAT "\n", "mean", USAGE_COLUMNS(words));
	json_decref(service);
	return 0;
}

static const struct cli_keyword keywords[] = {
	SPAN_KEYWORDS,
	SOURCE_KEYWORDS,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .name = "list",
	  .help = "each service's mean usage, the heaviest first",
	  .keywords = keywords,
	  .run = list },
	{ .name = "show",
	  .operands = "[NAME]",
	  .help = "one service's usage over time",
	  .keywords = keywords,
	  .run = show },
	{ 0 },
};

const struct cli_object service_object = {
	.name = "service",
	.summary = "each workload's CPU, memory, I/O and waits over time",
	.description = "A service is a systemd unit, a container or a pod's container; work "
		       "outside those\n"
		       "goes by its cgroup. NAME may lack its .service, and a pod's name covers "
		       "its containers.",
	.verbs = verbs,
};
