#include "tests/unit/agent/history/example.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char directory[] = "/tmp/stalldx-test-XXXXXX";

static void add_fault(struct verdict *verdict, float waiters)
{
	verdict->probabilities[FAULT_runqueue] = verdict->stall_probability = 0.99F;
	verdict->findings[verdict->finding_count++] = (struct finding){
		.fault = FAULT_runqueue,
		.name = "runqueue",
		.probability = 0.99F,
		.severity = SEVERITY_HIGH,
		.caused_by = -1,
		.where = "cpu 1",
		.summary = "Tasks waited behind " HOSTILE_NAME ".",
		.advice = "check the affinity",
		.seconds_left = 8,
		.has_stack = true,
		.stack = "spin\nmain\n",
		.evidence_count = 1,
		.evidence = { { "runq_waiters_worst", "tasks", waiters, 2.5F } },
		.culprit_count = 1,
		.culprits = { { 4411,
				5,
				HOSTILE_NAME,
				"/" HOSTILE_NAME,
				0.75F,
				NAN,
				HOSTILE_NAME,
				.user = "build",
				-5,
				1,
				"init",
				{ 2, { "sed", HOSTILE_NAME } } } },
		.victim_count = 1,
		.victims = { { 812, 1, "web", "/web.slice", 1, 0.5F, .nice = NAN,
			       .children.count = -1 } },
	};
}

struct record *example_record(int second, bool faulty)
{
	static struct record record;
	struct verdict *verdict = &record.verdict;
	struct sample *sample = &record.sample;
	float waiters = faulty ? 4 : 0.125F;
	int cpu;

	sample__clear(sample);
	record__clear_extras(&record);
	sample->time = EXAMPLE_START + second;
	sample->features[FEATURE_sample_length] = sample->elapsed = 1;
	sample->features[FEATURE_cpu_busy] = 0.5F;
	sample->features[FEATURE_cpu_switches] = second;
	cpu = sample__add_place(sample, PLACE_CPU, 2, "1");
	sample__note_worst(sample, cpu, FEATURE_runq_waiters_worst, waiters);
	sample__add_histogram(
		sample, &(struct histogram){
				"runqueue", NO_PLACE, 1 << 20, { [3] = 7, [25] = 1ULL << 40 } });
	sample__add_tally(sample, "drops", cpu, "NO_SOCKET", 3);
	record.tick_us = 100;
	memset(verdict, 0, offsetof(struct verdict, findings));
	verdict->probabilities[FAULT_net_in] = NAN;
	strcpy(verdict->not_assessed[FAULT_net_in], "no tracepoint");
	if (faulty)
		add_fault(verdict, waiters);
	return &record;
}

const char *example_path(void)
{
	static char path[64];

	if (!*path)
		snprintf(path, sizeof(path), "%s/" STORE_NAME, mkdtemp(directory));
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

void example_remove(void)
{
	nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}
