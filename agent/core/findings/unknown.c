/* The faults of which we know only the evidence. */
#include "agent/core/findings/wording.h"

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

const struct fault_info unknown_fault = {
	.name = "unknown",
	.meaning = "work is stalling, and no other fault explains it",
	.resource = NO_RESOURCE,
	.kind = KIND_UNKNOWN,
	.describe = describe_by_evidence,
};

const struct fault_info site_label = {
	.resource = NO_RESOURCE,
	.kind = KIND_SITE_LABEL,
	.describe = describe_by_evidence,
};
