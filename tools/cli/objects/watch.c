#include <time.h>

#include "model/base/error.h"
#include "tools/cli/live.h"
#include "tools/cli/render.h"

static int show(void *context, const struct observation *observation)
{
	json_t *line = observation__to_json(observation);

	(void)context;
	if (cli_options.debug)
		json_object_set_new(line, "detail", sample__detail_to_json(&observation->sample));
	return render_stream_line(line);
}

static int watch(const struct cli_args *args)
{
	struct live_run run;
	int err = live_run__parse(&run, args, 0);

	return err ? err : live_run__observe(&run, NULL, show, NULL);
}

static const struct cli_keyword keywords[] = {
	INTERVAL_KEYWORD,
	{ "count", "N", "stop after this many samples", false },
	MODEL_KEYWORD,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .keywords = keywords, .run = watch },
	{ 0 },
};

const struct cli_object watch_object = {
	.name = "watch",
	.summary = "print a verdict for every sample",
	.description =
		"Runs until Ctrl-C. With -j each line is an object that also holds every feature;\n"
		"-d adds the places and charges behind them.",
	.verbs = verbs,
};
