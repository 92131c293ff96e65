#include <bpf/btf.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/collect/aging.h"
#include "agent/core/collect/kernel.h"
#include "agent/resources/cpu/quota.h"
#include "agent/resources/cpu/taken.h"
#include "bpf/lib/cpu_areas.h"
#include "bpf/sched.h"
#include "bpf/sched.skel.h"
#include "util/array.h"
#include "util/duration.h"
#include "util/error.h"

/* One CPU as of the last drain. */
struct cpu_history {
	struct sched_counters counters;
	struct cpu_reading reading;
	uint64_t busy_ns;
	char name[12];
};

struct sched {
	struct sched_bpf *bpf;
	struct cpu_reading *readings;
	struct sched_counters *counters;
	struct cpu_history *history;
	struct quota_memory quota;
	struct aging quota_aging;
	double lasting_steal;
	bool unstamped;
};

struct host_totals {
	double cpus, busy, steal, switches, interrupts;
	struct histogram waits;
};

static uint64_t monotonic_ns(void)
{
	return clock_seconds(CLOCK_MONOTONIC) * 1e9;
}

/* x86 counts its timer and cross-CPU interrupts in irq_stat; arm64 has them all in kstat. */
static uint64_t interrupt_counter_words(const struct btf *btf)
{
	int id = btf__find_by_name_kind(btf, "irq_cpustat_t", BTF_KIND_TYPEDEF);
	const struct btf_type *type =
		id < 0 ? NULL : btf__type_by_id(btf, btf__resolve_type(btf, id));
	uint64_t words = 0;

	for (int i = 0; type && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(btf, member->name_off);
		size_t first = btf_member_bit_offset(type, i) / 32;
		size_t end = first + btf__resolve_size(btf, member->type) / sizeof(uint32_t);

		/* One is a mask, and the other counts interrupts that are counted elsewhere too. */
		if (strstr(name, "pending") || strstr(name, "tlb"))
			continue;
		for (size_t word = first; word < end && word < IRQ_STAT_WORDS; word++)
			words |= 1ULL << word;
	}
	return words;
}

/* Before 5.14 the kernel stamps tasks only with delay accounting on or CONFIG_SCHEDSTATS. */
static bool tasks_are_unstamped(void)
{
	FILE *file = fopen("/proc/self/schedstat", "re");
	char line[64];
	bool unstamped;

	if (!file)
		return false;
	unstamped = fgets(line, sizeof(line), file) && !strcmp(line, "0 0 0\n");
	fclose(file);
	return unstamped;
}

static int configure(const struct collector *collector, struct sched_bpf *bpf)
{
	int64_t cpustat, kstat, irq_stat, ksoftirqd;
	int err;

	if (collector->cpu_count > MAX_CPUS)
		return error_set(E2BIG, "more than %d possible CPUs", MAX_CPUS);
	err = kernel__percpu_distance(collector->kernel, "kernel_cpustat", &cpustat);
	if (!err)
		err = kernel__percpu_distance(collector->kernel, "kstat", &kstat);
	if (err)
		return err;
	if (!kernel__percpu_distance(collector->kernel, "irq_stat", &irq_stat)) {
		bpf->rodata->irq_stat_distance = irq_stat;
		bpf->rodata->irq_stat_words =
			interrupt_counter_words(kernel__btf(collector->kernel));
	}
	if (!kernel__percpu_distance(collector->kernel, "ksoftirqd", &ksoftirqd))
		bpf->rodata->ksoftirqd_distance = ksoftirqd;
	bpf->rodata->cpustat_distance = cpustat;
	bpf->rodata->kstat_distance = kstat;
	bpf->rodata->cpu_count = collector->cpu_count;
	bpf->rodata->started_at = monotonic_ns();
	bpf_map__set_max_entries(bpf->maps.cpu_readings, collector->cpu_count);
	bpf_program__set_autoload(
		bpf->progs.sched_migrate,
		kernel__has_field(collector->kernel, "sched_entity", "sched_delayed"));
	return 0;
}

static int load(struct collector *collector, bool leads_switch)
{
	static const char *const required[] = { "sched_switch", "sched_alone", NULL };
	struct sched *sched = collector->state;
	int err;

	sched_bpf__destroy(sched->bpf);
	sched->bpf = sched_bpf__open_opts(collector_open_options());
	if (!sched->bpf)
		return error_no_memory();
	bpf_program__set_autoload(sched->bpf->progs.sched_switch, leads_switch);
	bpf_program__set_autoload(sched->bpf->progs.sched_alone, !leads_switch);
	bpf_map__set_autocreate(sched->bpf->maps.switch_follower, leads_switch);
	err = configure(collector, sched->bpf);
	return err ? err : collector__load(collector, sched->bpf->skeleton, required);
}

static int open_sched(struct collector *collector)
{
	struct sched *sched = collector->state;
	int err = kernel__check_scheduler(collector->kernel);

	if (err)
		return err;
	sched->counters = calloc(collector->cpu_count, sizeof(*sched->counters));
	sched->history = calloc(collector->cpu_count, sizeof(*sched->history));
	if (!sched->counters || !sched->history)
		return error_no_memory();
	for (int cpu = 0; cpu < collector->cpu_count; cpu++)
		snprintf(sched->history[cpu].name, sizeof(sched->history[cpu].name), "%d", cpu);
	sched->unstamped = tasks_are_unstamped();
	err = load(collector, true);
	/* Tail calls and functions do not mix without a JIT, nor on arm64 before 6.0. */
	if (err == -EINVAL && !collector->ledger)
		err = load(collector, false);
	if (err)
		return err;
	sched->readings = collector_map(sched->bpf->maps.cpu_readings);
	return sched->readings ? collector_attach(sched->bpf->skeleton) : -errno;
}

static uint64_t busy_ns_until(const struct sched *sched, int cpu, uint64_t now)
{
	const struct sched_counters *counters = &sched->counters[cpu];

	if (!counters->turned_at)
		return sched->readings[cpu].busy ? now - sched->bpf->rodata->started_at : 0;
	return counters->busy_ns + (counters->busy ? counter_delta(now, counters->turned_at) : 0);
}

static void measure_cpu(const struct sched *sched, int cpu, uint64_t busy_ns, struct sample *sample,
			struct host_totals *host)
{
	const struct sched_counters *counters = &sched->counters[cpu];
	const struct cpu_reading *reading = &sched->readings[cpu];
	const struct cpu_history *before = &sched->history[cpu];
	int place = sample__add_place(sample, PLACE_CPU, CPU_PLACE(cpu), before->name);
	uint64_t wait_ns = counter_delta(counters->wait_ns, before->counters.wait_ns);
	double elapsed_ns = sample->elapsed * 1e9;
	double in_tasks = fmin(counter_delta(busy_ns, before->busy_ns) / elapsed_ns, 1);
	struct interrupt_work work =
		interrupt_work_between(&before->reading.work, &reading->work, sample->elapsed);
	double steal =
		fmin(counter_delta(reading->steal_ns, before->reading.steal_ns) / elapsed_ns, 1);
	/* Interrupts that land on the idle task are work too; they are taken to fall evenly. */
	double busy = in_tasks + work.share * (1 - in_tasks);

	sample__note(sample, place, FEATURE_cpu_steal, steal);
	sample__note_worst(sample, place, FEATURE_cpu_busy_worst, busy);
	sample__note_worst(sample, place, FEATURE_runq_waiters_worst, wait_ns / elapsed_ns);
	sample__note_worst(sample, place, FEATURE_runq_long_waiters_worst,
			   counter_delta(counters->long_wait_ns, before->counters.long_wait_ns) /
				   elapsed_ns);
	interrupt_work__note(&work, &(struct cpu_demand){ busy, in_tasks, wait_ns / elapsed_ns },
			     sample, place);
	host->cpus++;
	host->busy += busy;
	host->steal += steal;
	host->switches += counter_delta(reading->switches, before->reading.switches);
	host->interrupts += (uint32_t)(reading->interrupts - before->reading.interrupts);
	host->waits.sum_ns += wait_ns;
	for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
		host->waits.buckets[i] +=
			counter_delta(counters->waits[i], before->counters.waits[i]);
}

static void set_host_features(struct sample *sample, const struct host_totals *host)
{
	double wait_time = host->waits.sum_ns * 1e-9 / sample->elapsed, waits = 0;
	float *features = sample->features;

	for (int i = 0; i < HISTOGRAM_BUCKETS; i++)
		waits += host->waits.buckets[i];
	features[FEATURE_cpu_count] = host->cpus;
	features[FEATURE_cpu_busy] = host->busy / host->cpus;
	features[FEATURE_cpu_steal] = host->steal / host->cpus;
	features[FEATURE_cpu_switches] = host->switches / sample->elapsed;
	features[FEATURE_cpu_interrupts] = host->interrupts / sample->elapsed;
	features[FEATURE_runq_wait_time] = wait_time;
	features[FEATURE_runq_waiters] = wait_time / host->cpus;
	features[FEATURE_runq_wait_average] = waits ? host->waits.sum_ns * 1e-6 / waits : NAN;
	features[FEATURE_runq_wait_p99] = histogram_quantile(host->waits.buckets, 0.99);
	sample__add_histogram(sample, &host->waits);
}

static void note_unstamped(struct sample *sample)
{
	static const enum feature waits[] = { FEATURE_runq_waiters, FEATURE_runq_waiters_worst,
					      FEATURE_runq_long_waiters_worst,
					      FEATURE_runq_wait_time };

	for (size_t i = 0; i < ARRAY_SIZE(waits); i++)
		sample__note_blind_spot(sample, waits[i],
					"this kernel times run-queue waits only with delay "
					"accounting: boot without nodelayacct");
}

static int drain_sched(struct collector *collector, struct sample *sample)
{
	struct host_totals host = { .waits = { .name = "runq_wait", .place = NO_PLACE } };
	struct sched *sched = collector->state;
	uint64_t now = monotonic_ns();
	int err = collector_read_per_cpu(sched->bpf->maps.sched_counters, 0, sched->counters);

	if (!err)
		err = collector_run(sched->bpf->progs.read_cpus);
	if (err)
		return err;
	for (int cpu = 0; cpu < collector->cpu_count; cpu++) {
		struct cpu_history *history = &sched->history[cpu];
		uint64_t busy_ns = busy_ns_until(sched, cpu, now);

		/* A CPU that has just come online has no baseline yet. */
		if (sched->readings[cpu].online && history->reading.online)
			measure_cpu(sched, cpu, busy_ns, sample, &host);
		history->counters = sched->counters[cpu];
		history->reading = sched->readings[cpu];
		history->busy_ns = busy_ns;
	}
	set_host_features(sample, &host);
	steal_note(&sched->lasting_steal, sample);
	if (sched->unstamped)
		note_unstamped(sample);
	quota__measure(&sched->quota, collector->ledger, sample);
	aging__make_room(&sched->quota_aging, sched->bpf->maps.quota_groups,
			 sched->bpf->bss->quota_groups_added);
	return 0;
}

static void close_sched(struct collector *collector)
{
	struct sched *sched = collector->state;

	if (sched->bpf)
		collector_unmap(sched->bpf->maps.cpu_readings, sched->readings);
	sched_bpf__destroy(sched->bpf);
	free(sched->counters);
	free(sched->history);
}

const struct resource cpu_resource = {
	.collector = { "sched", sizeof(struct sched), open_sched, drain_sched, close_sched },
	.panel.title = "CPU",
	.panel.gauges = {
		{ 0, "busy", FEATURE_cpu_busy, NULL },
		{ 1, "waiting", FEATURE_runq_waiters_worst, NULL },
		{ 2, "throttled", FEATURE_quota_throttled_worst, NULL },
		{ 3, "wait p99", FEATURE_runq_wait_p99, NULL },
		{ 4, "worst CPU", FEATURE_cpu_busy_worst, NULL },
		{ 5, "stolen", FEATURE_cpu_steal, NULL },
		{ 6, "softirq", FEATURE_cpu_in_interrupts_worst, NULL },
	},
};
