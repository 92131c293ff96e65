#include <stdlib.h>

#include "agent/recording.h"
#include "model/base/duration.h"
#include "model/base/error.h"
#include "tools/cli/live.h"
#include "tools/cli/render.h"

static int replay_rows(const struct recording *recording, struct judge *judge)
{
	struct observation *observation = calloc(1, sizeof(*observation));
	int err = observation ? 0 : error_no_memory();

	for (size_t row = 0; !err && row < recording__rows(recording); row++) {
		double started = clock_seconds(CLOCK_MONOTONIC);

		if (recording__sample(recording, row, &observation->sample))
			judge__reset(judge);
		judge__assess(judge, &observation->sample, &observation->verdict);
		observation->tick_us = (clock_seconds(CLOCK_MONOTONIC) - started) * 1e6;
		err = render_stream_line(observation__to_json(observation));
	}
	free(observation);
	return err;
}

static int replay(const struct cli_args *args)
{
	struct judge *judge = judge__open(cli_text(args, "model"));
	struct recording *recording = judge ? recording__read(cli_text(args, "file")) : NULL;
	int err = recording ? replay_rows(recording, judge) : -EIO;

	recording__free(recording);
	judge__close(judge);
	return err;
}

static const struct cli_keyword keywords[] = {
	{ "file", "FILE", "a recording; - is standard input", true },
	MODEL_KEYWORD,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .keywords = keywords, .run = replay },
	{ 0 },
};

const struct cli_object replay_object = {
	.name = "replay",
	.summary = "judge a recording, sample by sample, as watch would have",
	.description = "It needs no rights. A table holds no places or processes, so its faults "
		       "have none.",
	.verbs = verbs,
};
