#include <math.h>
#include <string.h>

#include "agent/core/findings/wording.h"
#include "agent/core/names/cgroup_path.h"
#include "agent/resources/cpu/taken.h"

/* In waiting tasks: one waiter beside one runner halves the speed of both. */
#define WAITERS_MEDIUM 0.5
#define WAITERS_HIGH 1.5
#define NOTICEABLE_WAIT 0.05F

/* In seconds of waiting on one CPU, and against the samples before. */
#define SHORT_STALL_SECONDS 0.3F
#define SHORT_STALL_CONTRAST 4

/* Neighbours come and go, so less steal than the first must last. */
#define STEAL_SHARP (1 / 3.0F)
#define STEAL_LASTING 0.15F
/* Over shorter samples, steal comes in bursts of any size. */
#define STEAL_SAMPLE_SECONDS 0.45F
/* A longer queue than this many tasks for each CPU's worth of steal would be there without it. */
#define WAITERS_PER_STOLEN 4

static float softirq_rule(const float *features)
{
	return any_of(features[FEATURE_softirq_stall]);
}

/* Of the time that tasks wanted, in the last few samples. */
static float withheld(const float *features)
{
	float steal = features[FEATURE_MEAN(FEATURE_cpu_steal)];

	return steal > 0 ? steal / fmaxf(features[FEATURE_MEAN(FEATURE_cpu_busy)], steal) : 0;
}

static float cpu_steal_rule(const float *features)
{
	float steal = fminf(features[FEATURE_cpu_steal], features[FEATURE_MEAN(FEATURE_cpu_steal)]);

	if (isnan(features[FEATURE_cpu_steal]))
		return NAN;
	if (features[FEATURE_cpu_steal_lasting] >= STEAL_LASTING)
		return withheld(features) >= STEAL_LASTING / 2;
	return steal >= STEAL_SHARP && !(features[FEATURE_sample_length] < STEAL_SAMPLE_SECONDS) &&
	       !(features[FEATURE_cpu_busy] < steal / 2);
}

static void describe_softirq(const struct location *location, struct finding *finding)
{
	float share = location__value(location, FEATURE_softirq_stall);
	const char *name = location__name(location, "");
	const struct interrupt_kind *kind = interrupt_kind_of(name);

	finding->severity = share >= 0.75F ? SEVERITY_HIGH : SEVERITY_MEDIUM;
	SUMMARISE(finding, "Interrupt work took %s of %s%.*s from the tasks there%s%s.",
		  WITH_UNIT(share, "share"), kind ? "cpu " : "a CPU", (int)strcspn(name, " "), name,
		  kind ? ", mainly for " : "", kind ? kind->meaning : "");
	ADVISE(finding, "%s",
	       kind && kind->advice
		       ? kind->advice
		       : "see what the kernel does on that CPU (perf top -C), and move "
			 "the tasks or the interrupts to another");
}

static void describe_cpu_steal(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;

	for (size_t i = 0; i < finding->victim_count; i++)
		finding->victims[i].stalled = finding->victims[i].share *
					      features[FEATURE_cpu_steal] *
					      features[FEATURE_cpu_count];
	finding->severity = severity_of(withheld(features), 0.25, 0.5);
	SUMMARISE(finding, "The hypervisor withheld %s of the CPU time that tasks wanted.",
		  WITH_UNIT(withheld(features), "share"));
	ADVISE(finding, "check this VM's CPU credits or cap; else move it or its neighbours to "
			"another host");
}

/* Whether the CPUs that interrupts have taken make up about half of a feature, or more. */
static bool mostly_on_taken_cpus(const struct sample *sample, enum feature feature)
{
	double all = 0, taken = 0;

	for (size_t i = 0; i < sample->reading_count; i++) {
		const struct reading *reading = &sample->readings[i];

		if (reading->feature != (int)feature)
			continue;
		all += reading->value;
		taken += cpu_is_taken(sample, reading->place) ? reading->value : 0;
	}
	return taken >= 0.45 * all;
}

/* A shortage that interrupts or the hypervisor bring about is no task's doing. */
static void spare_bystanders(const struct location *location, struct finding *finding,
			     enum feature measure)
{
	const struct sample *sample = location->sample;
	float stolen = withheld(sample->features);

	if (softirq_rule(sample->features) == 1 &&
	    (location->place == NO_PLACE ? mostly_on_taken_cpus(sample, measure)
					 : cpu_is_taken(sample, location->place)))
		finding->caused_by = FAULT_softirq;
	else if (cpu_steal_rule(sample->features) == 1 &&
		 !(sample->features[FEATURE_runq_waiters_worst] * (1 - stolen) >
		   WAITERS_PER_STOLEN * stolen))
		finding->caused_by = FAULT_cpu_steal;
	else
		return;
	finding->culprit_count = 0;
	ADVISE(finding, "no task is to blame: deal with the %s first",
	       finding->caused_by == FAULT_softirq ? "interrupt work" : "stolen time");
}

static bool harms_another(const struct finding *finding)
{
	for (size_t i = 0; i < finding->victim_count; i++)
		if (!party__same(&finding->victims[i], finding->culprits) &&
		    finding->victims[i].stalled >= NOTICEABLE_WAIT)
			return true;
	return false;
}

/* For `diagnose`. The head of several processes mostly sleeps while they work. */
static void word_target(char *out, size_t size, const struct party *party)
{
	const char *unit = cgroup_unit(party->cgroup);

	if (party->processes > 1)
		snprintf(out, size, "%s %s", unit ? "service" : "name",
			 SHELL_WORD(unit ?: party->comm));
	else
		snprintf(out, size, "pid %d", party->pid);
}

/* Nice ranks tasks only within their CPU cgroup. systemd knows CPUWeight=idle only from 252. */
static void word_demotion(char *out, size_t size, const struct party *party)
{
	const char *unit = cgroup_unit(party->cgroup);
	struct cgroup_path path;

	cgroup_path__parse(&path, party->cgroup);
	if (unit)
		snprintf(out, size, "systemctl set-property %s CPUWeight=1", SHELL_WORD(unit));
	else if (path.kind >= SERVICE_POD)
		snprintf(out, size, "lower its container's --cpu-shares, or its pod's CPU request");
	else if (party->processes > 1)
		snprintf(out, size, "renice -n 19 -p $(ps -L -o tid= -p %d --ppid %d)", party->pid,
			 party->pid);
	else
		snprintf(out, size, "renice -n 19 -p $(ls /proc/%d/task)", party->pid);
}

/* Less priority helps only the others. Work that queues behind itself has to get cheaper. */
static void advise_on_demand(struct finding *finding)
{
	const struct party *culprit = finding->culprits;
	char target[160], demotion[200];

	if (!finding->culprit_count || !culprit->pid) {
		ADVISE(finding,
		       "see where %s spends its time (perf top), then limit it or add CPUs",
		       finding__culprit(finding, "the busiest process"));
		return;
	}
	if (culprit->nice >= YIELDING_NICE && !harms_another(finding)) {
		ADVISE(finding, "none needed: %s takes only the time that other work leaves",
		       culprit->comm);
		return;
	}
	word_target(target, sizeof(target), culprit);
	word_demotion(demotion, sizeof(demotion), culprit);
	ADVISE(finding, "see in which functions %s spends its time (stalldx diagnose %s); %s%s",
	       culprit->comm, target,
	       harms_another(finding) ? "if it can wait, let the others go first: "
				      : "make that cheaper, or add CPUs",
	       harms_another(finding) ? demotion : "");
}

/* Turns of under a millisecond are how a busy server shares its CPUs out. */
static enum severity severity_of_waiters(const float *features, float waiters)
{
	bool are_short = features[FEATURE_runq_long_waiters_worst] < WAITERS_MEDIUM;

	return severity_of(waiters, WAITERS_MEDIUM, are_short ? INFINITY : WAITERS_HIGH);
}

static void describe_cpu_load(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	bool stolen = features[FEATURE_cpu_steal] >= 0.1;

	finding->severity = severity_of_waiters(features, features[FEATURE_runq_waiters]);
	SUMMARISE(finding, "The CPUs were %s busy, and %s.",
		  WITH_UNIT(features[FEATURE_cpu_busy], "share"),
		  finding->severity == SEVERITY_LOW ? "few tasks have to wait so far"
						    : "tasks are queueing for them");
	if (stolen)
		ADVISE(finding,
		       "the hypervisor takes %s of the CPU time: move this VM or its neighbours",
		       WITH_UNIT(features[FEATURE_cpu_steal], "share"));
	else
		advise_on_demand(finding);
	spare_bystanders(location, finding, FEATURE_cpu_busy_worst);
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

static bool queues_briefly(const float *features)
{
	float waiters = features[FEATURE_runq_long_waiters_worst];
	float sum = TRAILING_SAMPLES * features[FEATURE_MEAN(FEATURE_runq_long_waiters_worst)];

	return waiters * features[FEATURE_sample_length] >= SHORT_STALL_SECONDS &&
	       waiters >= SHORT_STALL_CONTRAST * (sum - waiters) / (TRAILING_SAMPLES - 1);
}

static void describe_runqueue(const struct location *location, struct finding *finding)
{
	const float *features = location->sample->features;
	const char *culprit = finding__culprit(finding, "the busiest process");
	float waiters = features[FEATURE_runq_waiters_worst];

	finding->severity = severity_of_waiters(features, waiters);
	SUMMARISE(finding, "Tasks on %s waited %s for every second; the host was %s idle.",
		  location->place == NO_PLACE ? "the worst CPU" : finding->where,
		  WITH_UNIT(waiters, "s"),
		  WITH_UNIT(roundf(100 * (1 - features[FEATURE_cpu_busy])) / 100, "share"));
	if (location->place != NO_PLACE && finding->culprit_count && finding->culprits[0].pid)
		ADVISE(finding, "check the affinity of %s: taskset -pc %d", culprit,
		       finding->culprits[0].pid);
	else
		advise_on_demand(finding);
	spare_bystanders(location, finding, FEATURE_runq_waiters_worst);
}

static void describe_cpu_throttle(const struct location *location, struct finding *finding)
{
	float share = location__value(location, FEATURE_quota_throttled_worst);
	const char *unit = cgroup_unit(location__name(location, ""));

	finding->severity = finding__severity_of_throttle(finding, share);
	SUMMARISE(finding, "Its CPU quota held %s back %s of the time; the host was %s busy.",
		  location->place == NO_PLACE ? "a cgroup" : finding->where,
		  WITH_UNIT(share, "share"),
		  WITH_UNIT(location->sample->features[FEATURE_cpu_busy], "share"));
	if (unit)
		ADVISE(finding,
		       "raise its quota (systemctl set-property %s CPUQuota=...), or find "
		       "what it spends it on (stalldx diagnose service %s)",
		       SHELL_WORD(unit), SHELL_WORD(unit));
	else
		ADVISE(finding,
		       "raise the quota of %s (cpu.max, or cpu.cfs_quota_us on v1), or find what "
		       "%s spends it on",
		       location__name(location, "the cgroup"), finding__culprit(finding, "it"));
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
	.traced = true,
	.stalls_briefly = queues_briefly,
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

const struct fault_info softirq_fault = {
	.name = "softirq",
	.meaning = "interrupt work takes a CPU from its tasks",
	.resource = RESOURCE_cpu,
	.kind = KIND_SHORTAGE,
	.rule = softirq_rule,
	.inputs = { MORE(softirq_stall) },
	.victims = { ACCOUNT_softirq_wait },
	.describe = describe_softirq,
};

const struct fault_info cpu_steal_fault = {
	.name = "cpu_steal",
	.meaning = "the hypervisor withholds CPU time that tasks want",
	.resource = RESOURCE_cpu,
	.kind = KIND_SHORTAGE,
	.rule = cpu_steal_rule,
	.inputs = { MORE(cpu_steal), MORE(cpu_steal_lasting) },
	.victims = { ACCOUNT_cpu_use },
	.comes_in_bursts = true,
	.describe = describe_cpu_steal,
};
