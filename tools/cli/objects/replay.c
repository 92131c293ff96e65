#include <stdlib.h>

#include "agent/history/store_recording.h"
#include "agent/recording.h"
#include "model/base/duration.h"
#include "model/base/error.h"
#include "tools/cli/live.h"
#include "tools/cli/render.h"
#include "tools/cli/source.h"

struct replay {
	struct judge *judge;
	struct observation observation;
};

static int judge_and_show(struct replay *replay)
{
	struct observation *observation = &replay->observation;
	double started = clock_seconds(CLOCK_MONOTONIC);

	judge__assess(replay->judge, &observation->sample, &observation->verdict);
	observation->tick_us = (clock_seconds(CLOCK_MONOTONIC) - started) * 1e6;
	return render_stream_line(observation__to_json(observation));
}

static int replay_table(struct replay *replay, const char *path)
{
	struct recording *recording = recording__read(path);
	int err = recording ? 0 : -EIO;

	for (size_t row = 0; !err && row < recording__rows(recording); row++) {
		if (recording__sample(recording, row, &replay->observation.sample))
			judge__reset(replay->judge);
		err = judge_and_show(replay);
	}
	recording__free(recording);
	return err;
}

static int show_stored(void *context, const struct moment *moment)
{
	(void)context;
	return render_stream_line(observation__to_json(moment->observation));
}

static int judge_stored(void *context, const struct moment *moment)
{
	struct replay *replay = context;

	if (sample__copy(&replay->observation.sample, &moment->observation->sample))
		return error_no_memory();
	return judge_and_show(replay);
}

static int replay_store(struct replay *replay, const char *path, bool judge_again)
{
	struct source *source = source__open_file(path);
	struct span span = ALL_TIME;
	int err;

	if (!source)
		return -EIO;
	span.details = judge_again;
	err = source__scan(source, span, judge_again ? judge_stored : show_stored, replay);
	cli_close_source(source);
	return err;
}

static int replay_file(const struct cli_args *args)
{
	const char *path = cli_text(args, "file"), *model = cli_text(args, "model");
	struct replay *replay = calloc(1, sizeof(*replay));
	int err = -EIO;

	if (!replay)
		return error_no_memory();
	replay->judge = judge__open(model);
	if (replay->judge)
		err = path_is_store(path) ? replay_store(replay, path, model)
					  : replay_table(replay, path);
	judge__close(replay->judge);
	sample__release(&replay->observation.sample);
	free(replay);
	return err;
}

static const struct cli_keyword keywords[] = {
	{ "file", "FILE", "a recording; - is standard input", true },
	MODEL_KEYWORD,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .keywords = keywords, .run = replay_file },
	{ 0 },
};

const struct cli_object replay_object = {
	.name = "replay",
	.summary = "judge a recording, sample by sample, as watch would have",
	.description = "It needs no rights. A table holds no places or processes, so its faults "
		       "have none.",
	.verbs = verbs,
};
