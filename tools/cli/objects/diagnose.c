#include <errno.h>

#include "tools/cli/folded.h"
#include "tools/cli/live.h"
#include "tools/cli/render.h"
#include "tools/cli/target.h"

static int diagnose(const struct cli_args *args)
{
	json_t *diagnosis = live_diagnose(args);
	int err = diagnosis ? cli_write_folded(args, diagnosis) : -EIO;

	if (err || cli_prints_folded(args)) {
		json_decref(diagnosis);
		return err;
	}
	json_object_del(diagnosis, "folded");
	if (cli_options.json)
		return cli_print_json(diagnosis);
	if (json_object_get(diagnosis, "time"))
		render_time(stdout, diagnosis);
	render_verdict(stdout, diagnosis);
	json_decref(diagnosis);
	return 0;
}

static const struct cli_keyword keywords[] = {
	TARGET_KEYWORDS,
	DIAGNOSIS_DURATION_KEYWORD,
	INTERVAL_KEYWORD,
	MODEL_KEYWORD,
	STACKS_KEYWORD,
	FOLDED_KEYWORD,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .keywords = keywords, .run = diagnose },
	{ 0 },
};

const struct cli_object diagnose_object = {
	.name = "diagnose",
	.summary = "observe this host for a few seconds and say what is slowing it",
	.description =
		"Reports the faults that hold in most of the samples, causes first, with the\n"
		"evidence, the culprits and a next step. It exits 0 whenever it could diagnose.\n"
		"With a target it first says where the time of that work goes, who holds it up,\n"
		"and in which functions.\n\n"
		"It asks the agent if one runs, since that knows what is usual on this host. With\n"
		"no agent, or with 'interval', 'model' or 'stacks', it samples by itself, which\n"
		"needs root, or CAP_BPF and CAP_PERFMON.",
	.verbs = verbs,
};
