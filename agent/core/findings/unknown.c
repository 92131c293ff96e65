/* The faults of which we know only the evidence. */
#include <math.h>
#include <string.h>

#include "agent/core/findings/waiters.h"

#define STUCK_CROWD 4
#define STUCK_LONG_SECONDS 120

static void describe_by_evidence(const struct location *location, struct finding *finding)
{
	const struct evidence *first = &finding->evidence[0];
	char strongest[160] = "";

	if (finding->evidence_count)
		snprintf(strongest, sizeof(strongest), "; the strongest sign is %s at %s",
			 first->feature, WITH_UNIT(first->value, first->unit));
	(void)location;
	if (finding->fault == FAULT_unknown) {
		finding->severity = SEVERITY_LOW;
		SUMMARISE(finding, "Work is stalling in a way that matches no known fault%s.",
			  strongest);
	} else {
		finding->severity = SEVERITY_MEDIUM;
		SUMMARISE(finding, "The host looks as it did in rows labelled %s%s.", finding->name,
			  strongest);
	}
	ADVISE(finding, "follow the evidence over time: stalldx -j watch");
}

static void describe_stuck(const struct location *location, struct finding *finding)
{
	const struct thread *thread = location__main_waiter(location, FAULT_unknown);
	float count = location->sample->features[FEATURE_stuck_tasks];
	float longest = location->sample->features[FEATURE_stuck_longest];
	bool paused = thread && !strcmp(thread->on, THREAD_FREEZER);
	char who[320] = "";

	if (thread)
		snprintf(who, sizeof(who), "; %s %d is %s%s%.200s", thread->process.comm,
			 thread->process.pid,
			 thread->state == THREAD_SLEEP ? "waiting" : thread->doing,
			 !*thread->on	      ? ""
			 : *thread->on == '/' ? " at "
					      : " in ",
			 thread->on);
	finding->severity = !paused && (count >= STUCK_CROWD || longest >= STUCK_LONG_SECONDS)
				    ? SEVERITY_MEDIUM
				    : SEVERITY_LOW;
	SUMMARISE(finding, "%.0f %s been stuck in state D for up to %s, for no known reason%s.",
		  count, count > 1 ? "threads have" : "thread has", WITH_UNIT(longest, "s"), who);
	if (paused)
		ADVISE(finding, "if nobody meant to pause %s, thaw its cgroup",
		       thread->process.comm);
	else
		ADVISE(finding, "read the kernel's log (dmesg), and look up the stack's functions");
}

static void describe_unknown(const struct location *location, struct finding *finding)
{
	if (finding->evidence_count &&
	    feature_find(finding->evidence[0].feature) == FEATURE_stuck_tasks)
		describe_stuck(location, finding);
	else
		describe_by_evidence(location, finding);
}

/* Either this rule or the TAN makes it hold. */
static float stuck_rule(const float *features)
{
	return isnan(features[FEATURE_stuck_tasks]) ? NAN : features[FEATURE_stuck_tasks] > 0;
}

const struct fault_info unknown_fault = {
	.name = "unknown",
	.meaning = "work is stalling, and no other fault explains it",
	.resource = NO_RESOURCE,
	.kind = KIND_UNKNOWN,
	.rule = stuck_rule,
	.inputs = { MORE(stuck_tasks), MORE(stuck_longest) },
	.describe = describe_unknown,
};

const struct fault_info site_label = {
	.resource = NO_RESOURCE,
	.kind = KIND_SITE_LABEL,
	.describe = describe_by_evidence,
};
