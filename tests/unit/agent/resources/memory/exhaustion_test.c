/* The processes here are made up, and so is the clock. Sizes are shares of a cgroup's limit. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "agent/core/classifier/classifier.h"
#include "agent/core/classifier/consensus.h"
#include "agent/core/incidents/incidents.h"
#include "agent/resources/memory/leaks.h"
#include "util/text.h"

#define LIMIT 1e6
#define HOST (8 * LIMIT)
#define CONTAINER 7
#define POD 8
#define DAY 86400

static struct process_table table;
static struct leaks leaks;
static struct kills kills;
static struct oom_log oom_log;
static struct record record;
static struct classifier *classifier;
static double now = 1000;
/* What the cgroup holds beside its processes; and the cache as the kernel last summed it. */
static double shared, cache, summed_cache;
static bool has_limit = true;

static void set_up(void)
{
	classifier = classifier__open(NULL);
	kills.host_bytes = HOST * getpagesize();
}

static void tear_down(void)
{
	classifier__close(classifier);
	leaks__release(&leaks);
	process_table__release(&table);
	record__release(&record);
}

TestSuite(exhaustion, .init = set_up, .fini = tear_down);

static struct process_use process(int pid, double share)
{
	struct process_use use = { .who = { .pid = pid, .parent_pid = 1 },
				   .start_ns = pid,
				   .limits[CONTROLLER_MEMORY] = has_limit ? CONTAINER : 0,
				   .anonymous_pages = share * LIMIT };

	snprintf(use.who.comm, sizeof(use.who.comm), "p%d", pid);
	return use;
}

static void run_as(struct process_use use)
{
	struct cgroup_uses cgroups = { 0 };
	uint64_t used;

	process_table__update(&table, &use, NULL, now);
	used = fmin(table.private_pages + (shared + cache) * LIMIT, LIMIT);
	for (int i = 0; has_limit && i < 2; i++)
		cgroups.of[CONTROLLER_MEMORY][i] = (struct cgroup_use){
			i ? POD : CONTAINER, used, LIMIT, { summed_cache * LIMIT }
		};
	process_table__update(&table, &use, &cgroups, now);
}

static void run(int pid, double share)
{
	run_as(process(pid, share));
}

/* End a sample, and return its first finding of that fault or NULL. */
static const struct finding *pass(double seconds, enum fault_id fault)
{
	struct sample *sample = &record.sample;

	table.is_whole = true;
	sample__clear(sample);
	sample->features[FEATURE_sample_length] = sample->elapsed = seconds;
	sample->time = now;
	kills__drain(&kills, &oom_log, &table, sample, now);
	leaks__judge(&leaks, &table, &kills, table.private_pages + LIMIT, HOST, sample, now);
	process_table__settle(&table);
	classifier__assess(classifier, sample, &record.verdict);
	now += seconds;
	for (size_t i = 0; i < record.verdict.finding_count; i++)
		if (record.verdict.findings[i].fault == (int)fault)
			return &record.verdict.findings[i];
	return NULL;
}

static void kill_for(struct process_use victim, struct process_use trigger)
{
	oom_log.kills[oom_log.written++ % OOM_KILLS_MAX] =
		(struct oom_kill){ CONTAINER, LIMIT, 1000, victim, trigger };
	process_table__remove(&table, victim.who.pid);
}

/* Process 20 leaks what a larger one that is steady leaves. */
static void check_leak(double seconds, double interval)
{
	const struct finding *leak = NULL;

	for (int step = 0; step * interval <= seconds * 2 / 3; step++) {
		run(10, 0.5);
		run(20, 0.5 * step * interval / seconds);
		leak = pass(interval, FAULT_memory_leak);
	}
	cr_assert(leak && record.verdict.finding_count == 1);
	cr_assert_float_eq(leak->seconds_left, seconds / 3, seconds / 12);
	cr_assert(leak->culprit_count == 1 && leak->culprits[0].pid == 20);
	cr_assert_eq(leak->severity, SEVERITY_MEDIUM);
}

Test(exhaustion, a_leak_of_seconds_blames_who_grows_and_is_named_once)
{
	check_leak(9, 1);
}

Test(exhaustion, a_leak_of_days)
{
	check_leak(6 * DAY, 60);
	cr_assert(strstr(record.verdict.findings[0].summary, "in 2 days"));
}

Test(exhaustion, a_leak_under_a_collected_heap)
{
	const struct finding *leak = NULL;
	int held = 0;

	for (int time = 0; time <= DAY * 5 / 6; time += 10) {
		run(20, 0.1 + 0.7 * time / DAY + 0.2 * (time % 170) / 160);
		leak = pass(10, FAULT_memory_leak);
		held += leak && time > DAY * 2 / 3;
	}
	cr_assert_float_eq(leak->seconds_left, DAY / 6.0, DAY / 24.0);
	cr_assert_eq(held, DAY / 6 / 10, "it held in %d samples", held);
}

Test(exhaustion, a_leak_with_no_limit_is_the_hosts)
{
	const struct finding *leak = NULL;

	has_limit = false;
	for (int time = 0; time <= 200; time++) {
		run(20, 7.0 * time / 300);
		leak = pass(1, FAULT_memory_leak);
	}
	cr_assert_str_eq(leak->where, "host");
	cr_assert_float_eq(leak->seconds_left, 100, 25);
}

Test(exhaustion, a_leak_that_pushes_out_the_cache)
{
	const struct finding *leak = NULL;

	for (int time = 0; time <= 8; time++) {
		summed_cache = time % 2 ? summed_cache : cache;
		cache = 1 - time / 12.0;
		run(20, time / 12.0);
		leak = pass(1, FAULT_memory_leak);
	}
	cr_assert_float_eq(leak->seconds_left, 4, 1);
}

Test(exhaustion, a_full_cache_and_a_tmpfs_that_fills_are_no_leak)
{
	for (int time = 0; time < 100; time++) {
		summed_cache = time % 2 ? summed_cache : cache;
		cache = fmin(time * 0.2, 1) * (1 - shared - time * 0.004);
		run(20, time * 0.004);
		cr_assert_null(pass(1, FAULT_memory_leak), "at %d s", time);
	}
	cache = summed_cache = 0;
	for (int time = 0; time < 100; time++) {
		shared = time * 0.005;
		run(20, 0.4);
		cr_assert_null(pass(1, FAULT_memory_leak), "at %d s", time);
	}
}

Test(exhaustion, workers_that_share_their_parents_pages_are_no_leak)
{
	for (int time = 0; time < 30; time++) {
		struct process_use worker = process(21 + time, 0.7);

		worker.is_fork = true;
		worker.who.parent_pid = 20;
		run(20, 0.7);
		run_as(worker);
		cr_assert_null(pass(1, FAULT_memory_leak), "at %d s", time);
	}
}

Test(exhaustion, a_start_a_cache_that_warms_and_a_heap_are_no_leak)
{
	for (int time = 0; time < 4000; time++) {
		double start = fmin(time * 0.1, 0.3), warm = 0.45 * (1 - exp(-time / 300.0));

		run(20, start + warm + 0.1 * (time % 20) / 20);
		cr_assert_null(pass(1, FAULT_memory_leak), "at %d s", time);
	}
}

Test(exhaustion, compilers_that_come_and_go_are_named_once_at_most)
{
	for (int time = 0; time < 600; time++) {
		int job = 100 + time / 12;

		process_table__remove(&table, job - 1);
		run(job, (0.75 + 0.04 * sin(job)) * (time % 12) / 11);
		cr_assert(!pass(1, FAULT_memory_leak) || time < 15, "at %d s", time);
	}
}

Test(exhaustion, a_leak_too_fast_for_a_trend_is_named_once_it_has_killed)
{
	for (int round = 0; round < 3; round++) {
		const struct finding *leak = NULL;

		for (int time = 0; time < 3; time++) {
			run(20 + round, 0.15 + 0.3 * time);
			leak = pass(1, FAULT_memory_leak);
		}
		cr_assert_eq(leak && leak->culprits[0].pid == 20 + round, round > 0);
		kill_for(process(20 + round, 1), process(20 + round, 1));
		cr_assert_eq(pass(1, FAULT_oom_kill)->caused_by, round ? FAULT_memory_leak : -1);
	}
}

Test(exhaustion, a_kill_blames_who_grew_and_not_who_is_large_or_came_after)
{
	const struct finding *kill;
	struct process_use successor = process(30, 0.5);

	for (int time = 0; time < 60; time++) {
		run(10, 0.7);
		run(20, 0.3 * time / 60);
		pass(1, FAULT_oom_kill);
	}
	kill_for(process(10, 0.7), process(10, 0.7));
	successor.start_ns = 2000;
	run_as(successor);
	kill = pass(1, FAULT_oom_kill);
	cr_assert(kill->culprit_count == 1 && kill->culprits[0].pid == 20);
	cr_assert(kill->victim_count == 1 && kill->victims[0].pid == 10);
	cr_assert_null(pass(1, FAULT_oom_kill));
}

Test(exhaustion, one_kill_is_in_a_diagnosis)
{
	struct consensus *consensus = consensus__new();

	for (int time = 0; time < 5; time++) {
		if (time == 1)
			kill_for(process(20, 1), process(20, 1));
		pass(1, FAULT_oom_kill);
		consensus__add(consensus, &record.verdict);
	}
	cr_assert_eq(consensus__verdict(consensus)->finding_count, 1);
	cr_assert_str_eq(consensus__verdict(consensus)->findings[0].name, "oom_kill");
	consensus__free(consensus);
}

static int events[INCIDENT_CLOSE + 1];
static char summary[640];

static void count_event(void *context, enum incident_event event, json_t *incident)
{
	(void)context;
	events[event]++;
	text_copy(
		summary, sizeof(summary),
		json_text_at(json_array_get(json_object_get(incident, "findings"), 0), "summary"));
}

Test(exhaustion, a_kill_loop_that_backs_off_is_one_incident_with_a_count)
{
	static const int lulls[] = { 3, 13, 23, 43, 83, 163, 303, 303, 700 };
	struct incidents incidents = { .notify = count_event };

	for (int round = 0; round < 9; round++) {
		kill_for(process(20 + round, 1), process(20 + round, 1));
		for (int time = 0; time < lulls[round]; time++) {
			pass(1, FAULT_oom_kill);
			incidents__add(&incidents, &record, NULL);
		}
	}
	cr_assert(events[INCIDENT_OPEN] == 1 && events[INCIDENT_UPDATE] == 3 &&
		  events[INCIDENT_CLOSE] == 1);
	cr_assert(strstr(summary, "killed p28 28") && strstr(summary, "9 kills in a row"), "%s",
		  summary);
}
