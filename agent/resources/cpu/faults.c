#include <math.h>

#include "agent/core/findings/wording.h"

/* In waiting tasks: one waiter beside one runner halves the speed of both. */
#define WAITERS_MEDIUM 0.5
#define WAITERS_HIGH 1.5

static void describe_cpu_load(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	bool stolen = features[FEATURE_cpu_steal] >= 0.1;

	finding->severity =
		severity_of(features[FEATURE_runq_waiters], WAITERS_MEDIUM, WAITERS_HIGH);
	SUMMARISE(finding, "The CPUs were %s busy, and %s.",
		  WITH_UNIT(features[FEATURE_cpu_busy], "share"),
		  finding->severity == SEVERITY_LOW ? "few tasks have to wait so far"
						    : "tasks are queueing for them");
	if (stolen)
		ADVISE(finding,
		       "the hypervisor takes %s of the CPU time: move this VM or its neighbours",
		       WITH_UNIT(features[FEATURE_cpu_steal], "share"));
	else
		ADVISE(finding,
		       "see where %s spends its time (perf top), then limit it or add CPUs",
		       finding__culprit(finding, "the busiest process"));
}

/* The queue belongs to the host, and not to its worst CPU, when most CPUs have one like it. */
static int locate_runqueue(const struct sample *sample, int place)
{
	float worst = sample->features[FEATURE_runq_waiters_worst];
	int cpus = 0, crowded = 0;

	(void)place;
	for (size_t i = 0; i < sample->reading_count; i++) {
		if (sample->readings[i].feature != FEATURE_runq_waiters_worst)
			continue;
		cpus++;
		crowded += sample->readings[i].value >= worst / 4;
	}
	return 2 * crowded > cpus ? NO_PLACE : sample->worst_places[FEATURE_runq_waiters_worst];
}

static void describe_runqueue(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	const char *culprit = finding__culprit(finding, "the busiest process");
	float waiters = features[FEATURE_runq_waiters_worst];

	finding->severity = severity_of(waiters, WAITERS_MEDIUM, WAITERS_HIGH);
	SUMMARISE(finding, "Tasks on %s waited %s for every second; the host was %s idle.",
		  location->place == NO_PLACE ? "the worst CPU" : finding->where,
		  WITH_UNIT(waiters, "s"),
		  WITH_UNIT(roundf(100 * (1 - features[FEATURE_cpu_busy])) / 100, "share"));
	if (location->place != NO_PLACE && finding->culprit_count && finding->culprits[0].pid)
		ADVISE(finding, "check the affinity of %s: taskset -pc %d", culprit,
		       finding->culprits[0].pid);
	else
		ADVISE(finding,
		       "run fewer threads of %s, lower its priority or CPU weight, or add CPUs",
		       culprit);
}

static void describe_cpu_throttle(const struct location *location, struct finding *finding)
{
	float share = location__value(location, FEATURE_quota_throttled_worst);

	finding->severity = severity_of(share, 0.2, 0.5);
	SUMMARISE(finding, "Its CPU quota held %s back %s of the time; the host was %s busy.",
		  location->place == NO_PLACE ? "a cgroup" : finding->where,
		  WITH_UNIT(share, "share"),
		  WITH_UNIT(location->sample->features[FEATURE_cpu_busy], "share"));
	ADVISE(finding,
	       "raise the quota of %s (cpu.max, or cpu.cfs_quota_us on v1), or run fewer threads "
	       "in it",
	       location__name(location, "the cgroup"));
}

const struct fault_info cpu_load_fault = {
	.name = "cpu_load",
	.meaning = "the host's CPUs have almost no idle time left",
	.resource = RESOURCE_cpu,
	.kind = KIND_LOAD,
	.inputs = { MORE(cpu_busy) },
	.culprits = { ACCOUNT_cpu_use },
	.victims = { ACCOUNT_cpu_wait },
	.part_of = "runqueue",
	.describe = describe_cpu_load,
};

const struct fault_info runqueue_fault = {
	.name = "runqueue",
	.meaning = "runnable tasks wait for a CPU, host-wide or piled on one CPU",
	.resource = RESOURCE_cpu,
	.kind = KIND_QUEUE,
	.inputs = { MORE(runq_waiters_worst), MORE(runq_long_waiters_worst), MORE(cpu_busy_worst) },
	.culprits = { ACCOUNT_cpu_use },
	.victims = { ACCOUNT_cpu_wait },
	.locate = locate_runqueue,
	.describe = describe_runqueue,
};

const struct fault_info cpu_throttle_fault = {
	.name = "cpu_throttle",
	.meaning = "a cgroup is held back by its CPU quota",
	.resource = RESOURCE_cpu,
	.kind = KIND_SHORTAGE,
	.inputs = { MORE(quota_throttled_worst) },
	.culprits = { ACCOUNT_quota_use },
	.victims = { ACCOUNT_quota_wait },
	.per_place = true,
	.describe = describe_cpu_throttle,
};
