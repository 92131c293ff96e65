/* The usage here is made up. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "agent/history/recording.h"
#include "agent/history/source.h"
#include "agent/history/summary/summary.h"
#include "tests/unit/agent/history/example.h"

#define SECONDS 3002

TestSuite(usage, .fini = example_remove);

/* A unit of two cgroups, which waits for locks in the second half, among many small ones. */
static void write_store(void)
{
	struct recording *recording = recording__open(example_path());

	for (int second = 0; second < SECONDS; second++) {
		struct record *record = example_record(second, false);
		struct cgroup_usage usage = {
			"/system.slice/web.service/a", 4, 1e9, 0, 5e6, { 0.25F }
		};

		usage.seconds[THREAD_LOCK] = second >= SECONDS / 2 ? 3 : 0;
		sample__add_usage(&record->sample, &usage);
		*strrchr(usage.cgroup, 'a') = 'b';
		sample__add_usage(&record->sample, &usage);
		for (int i = 0; i < 50; i++) {
			usage = (struct cgroup_usage){ .threads = 1,
						       .seconds = { 0.01F - i * 0.0001F } };
			snprintf(usage.cgroup, sizeof(usage.cgroup), "/small%d", i);
			sample__add_usage(&record->sample, &usage);
		}
		cr_assert_eq(recording__append(recording, record), 0);
	}
	cr_assert_eq(recording__finish(recording), 0);
	recording__free(recording);
}

Test(usage, adds_up_by_service_alike_from_samples_and_from_rollups)
{
	struct source *source;

	write_store();
	source = source__open_file(example_path());
	for (size_t slices = 5; slices <= 50; slices *= 10) {
		struct summary *summary =
			summary__new(EXAMPLE_START, EXAMPLE_START + SECONDS, slices);
		const struct series_set *set = &summary->services;
		const struct series *web;
		double threads = 0;

		cr_assert_eq(source__summarise(source, ALL_TIME, summary), 0);
		series_set__sort(&summary->services);
		web = set->of[0];
		cr_assert(set->count == 25 && set->seconds == SECONDS);
		cr_assert_str_eq(web->total.name, "web.service");
		cr_assert_float_eq(web->total.usage.seconds[THREAD_RUNNING] / SECONDS, 0.5, 0.005);
		cr_assert_float_eq(web->total.usage.byte_seconds / SECONDS, 2e9, 2e7);
		cr_assert_float_eq(web->total.usage.written_bytes / SECONDS, 1e7, 1e5);
		cr_assert_eq(usage__waits(&web->slices[0]), 0);
		cr_assert_float_eq(usage__waits(&web->slices[slices - 1]) /
					   set->slice_seconds[slices - 1],
				   6, 0.06);
		for (size_t i = 0; i < set->count; i++)
			threads += set->of[i]->total.usage.thread_seconds / SECONDS;
		cr_assert_float_eq(threads, 58, 0.1, "the others are counted too");
		summary__free(summary);
	}
	source__close(source);
}
