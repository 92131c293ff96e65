#include <bpf/bpf.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/core/features.h"
#include "tools/cli/inspect/listing.h"
#include "util/duration.h"
#include "util/error.h"

#define TIMING_SECONDS 1.0

static json_t *fetch(const struct cli_args *args)
{
	return listing_select(args, "/programs", "prog");
}

static double growth(const json_t *after, const json_t *before, const char *key)
{
	if (json_number_at(after, "id") != json_number_at(before, "id"))
		return NAN;
	return json_number_at(after, key) - json_number_at(before, key);
}

/* Without `before`, nothing was timed and the rates are missing. */
static void add_rates(json_t *programs, const json_t *before, double seconds)
{
	json_t *program;
	size_t i;

	json_array_foreach(programs, i, program) {
		double runs = growth(program, json_array_get(before, i), "run_cnt");
		double spent = growth(program, json_array_get(before, i), "run_time_ns");

		json_object_set_new(program, "runs_per_s", json_measure(runs / seconds));
		json_object_set_new(program, "ns_per_run", json_measure(round(spent / runs)));
		json_object_set_new(program, "cpu_share", json_measure(spent * 1e-9 / seconds));
	}
}

static bool always_timed(void)
{
	FILE *setting = fopen("/proc/sys/kernel/bpf_stats_enabled", "re");
	bool on = setting && fgetc(setting) == '1';

	if (setting)
		fclose(setting);
	return on;
}

/*
 * Timing is on for as long as we hold its descriptor, so it ends even if we are killed. It needs
 * CAP_SYS_ADMIN, which is why this command holds it and the agent does not.
 */
static json_t *fetch_timed(const struct cli_args *args, double seconds)
{
	int timing = seconds > 0 ? bpf_enable_stats(BPF_STATS_RUN_TIME) : -1;
	double started = clock_seconds(CLOCK_MONOTONIC);
	json_t *before = fetch(args), *after;

	if (before && seconds > 0 && (timing >= 0 || always_timed())) {
		nanosleep(&(struct timespec){ seconds, fmod(seconds, 1) * 1e9 }, NULL);
		after = fetch(args);
		add_rates(after, before, clock_seconds(CLOCK_MONOTONIC) - started);
		json_decref(before);
	} else {
		if (before && seconds > 0)
			cli_warn("runs are not being timed: that needs CAP_SYS_ADMIN for this "
				 "command (use sudo), or 'sysctl kernel.bpf_stats_enabled=1'");
		after = before;
		add_rates(after, NULL, NAN);
	}
	if (timing >= 0)
		close(timing);
	return after;
}

static void print_program(const json_t *program)
{
	double rate = json_number_at(program, "runs_per_s");

	printf("%.0f: %s  name %s  hook %s  collector %s\n", json_number_at(program, "id"),
	       json_text_at(program, "type"), json_text_at(program, "name"),
	       json_text_at(program, "hook"), json_text_at(program, "collector"));
	printf("\trun_time_ns %.0f  run_cnt %.0f  recursion_misses %.0f\n",
	       json_number_at(program, "run_time_ns"), json_number_at(program, "run_cnt"),
	       json_number_at(program, "recursion_misses"));
	if (rate > 0)
		printf("\truns %s  per_run %.0fns  cpu %.3f%%\n", WITH_UNIT(rate, "1/s"),
		       json_number_at(program, "ns_per_run"),
		       100 * json_number_at(program, "cpu_share"));
}

static int show(const struct cli_args *args)
{
	double seconds = TIMING_SECONDS;
	int err = cli_duration(args, "duration", &seconds);
	json_t *programs;

	if (err)
		return err;
	programs = fetch_timed(args, seconds);
	if (!programs)
		return -EIO;
	return listing_print(programs, listing_is_single(args, programs), print_program);
}

static const struct cli_keyword keywords[] = {
	SELECTOR_KEYWORDS,
	{ "duration", "D", "how long to time the programs (default 1s; 0 does not)", false },
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .name = "show",
	  .alias = "list",
	  .help = "list the programs with their events, runs and cost",
	  .keywords = keywords,
	  .run = show },
	{ 0 },
};

const struct cli_object prog_object = {
	.name = "prog",
	.summary = "the running agent's BPF programs and what they cost",
	.description = "Ids are the kernel's, as bpftool shows them. The kernel counts and times "
		       "runs only\n"
		       "while that is switched on, which this command does for its duration. "
		       "Switching it\n"
		       "on needs CAP_SYS_ADMIN; everything else needs only the agent's socket.",
	.verbs = verbs,
};
