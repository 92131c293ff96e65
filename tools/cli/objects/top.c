#include "tools/cli/live.h"
#include "tools/cli/source.h"
#include "tools/cli/top/session.h"
#include "util/error.h"

/* Enough samples of our own for a verdict to settle. */
#define SETTLING_SAMPLES 4

static double length_of(const json_t *incident)
{
	return json_number_at(incident, "last") - json_number_at(incident, "start");
}

/* A recording is opened at its longest incident, which is what it was kept for. */
static json_t *longest_incident(struct source *source)
{
	json_t *incidents = source__incidents(source, ALL_TIME), *incident, *longest = NULL;
	size_t i;

	json_array_foreach(incidents, i, incident)
		if (!longest || length_of(incident) > length_of(longest))
			longest = incident;
	json_incref(longest);
	json_decref(incidents);
	return longest;
}

static int cue(struct player *player, const char *id)
{
	bool live = player__is_live(player);
	json_t *incident;
	int err = player__advance(player);

	if (!err)
		err = player__seek(player, player->last);
	if (err)
		return err;
	if (!live && !player->has_sample)
		return error_set(ENODATA, "the recording has no samples");
	player->playing = live;
	if (live && !id)
		return 0;
	incident = id ? cli_incident(player->source, id) : longest_incident(player->source);
	if (!incident)
		return id ? -EIO : 0;
	err = player__visit(player, incident);
	json_decref(incident);
	return id ? err : 0;
}

static int print_sample(struct player *player)
{
	int err = 0;

	for (int i = 0; !err && player->monitor && i < SETTLING_SAMPLES; i++)
		err = player__collect(player);
	if (!err)
		err = player__advance(player);
	if (err)
		return err;
	if (!player->has_sample)
		return error_set(ENODATA, "there are no samples yet");
	return cli_print_json(record__to_json(&player->shown));
}

static int top(const struct cli_args *args)
{
	struct player *player = player__open(args);
	int err = player ? cue(player, cli_text(args, "incident")) : -EIO;

	if (!err)
		err = cli_options.json ? print_sample(player) : session_run(player);
	player__close(player);
	return err;
}

static const struct cli_keyword keywords[] = {
	SOURCE_KEYWORDS,  { "incident", "ID", "open at this incident, or at the 'last'", false },
	INTERVAL_KEYWORD, MODEL_KEYWORD,
	STACKS_KEYWORD,	  { 0 },
};

static const struct cli_verb verbs[] = {
	{ .keywords = keywords, .run = top },
	{ 0 },
};

const struct cli_object top_object = {
	.name = "top",
	.summary = "watch the verdict, its timeline and the host on a live screen",
	.description = "Attaches to the agent, replays a recording, or, with neither, collects by "
		       "itself,\n"
		       "which needs BPF rights; interval and model apply only then. Press ? for "
		       "the keys.\n"
		       "With -j it prints the sample that it would open at, in the shape of watch.",
	.verbs = verbs,
};
