/* What the commands that collect by themselves share. */
#pragma once

#include "agent/core/monitor.h"
#include "tools/cli/cli.h"

#define INTERVAL_KEYWORD                                                                    \
	{                                                                                   \
		"interval", "D", "the time between samples, 10ms to 1h (default 1s)", false \
	}
#define MODEL_KEYWORD                                                                        \
	{                                                                                    \
		"model", "FILE", "score with this model in place of the built-in one", false \
	}
#define STACKS_KEYWORD                                                                  \
	{                                                                               \
		"stacks", "all|off|CGROUP",                                             \
			"whose user stacks and lock words to read (default all)", false \
	}
#define DIAGNOSIS_DURATION_KEYWORD                                         \
	{                                                                  \
		"duration", "D", "how long to observe (default 5s)", false \
	}

struct live_run {
	struct monitor_options monitor;
	long samples; /* 0 runs until a signal */
};

/* Read `interval`, `model`, `stacks`, `duration` and `count`. A `duration` of 0 is no default
 * limit. */
int live_run__parse(struct live_run *run, const struct cli_args *args, double duration);

/*
 * Hand each record to `take` until the run is over, `take` fails, or SIGINT, SIGTERM or
 * SIGHUP arrives, which is no error. `start`, if given, runs once the collectors have loaded.
 */
int live_run__observe(const struct live_run *run, int (*start)(void *context),
		      int (*take)(void *context, struct record *record), void *context);

/* Observe for the command's `duration`, and give the verdict of most samples as JSON. */
json_t *live_diagnose(const struct cli_args *args);
