#include "agent/verdict/describe/describe.h"

#include <math.h>

float scene__value(const struct scene *scene, enum feature feature)
{
	float value = sample__reading(scene->sample, scene->place, feature);

	return isnan(value) ? scene->sample->features[feature] : value;
}

const char *scene__name(const struct scene *scene, const char *otherwise)
{
	return scene->place == NO_PLACE ? otherwise : scene->sample->places[scene->place].name;
}

const char *finding__culprit(const struct finding *finding, const char *otherwise)
{
	return finding->culprit_count && finding->culprits[0].comm[0] ? finding->culprits[0].comm
								      : otherwise;
}

const char *finding__victim(const struct finding *finding, const char *otherwise)
{
	return finding->victim_count && finding->victims[0].comm[0] ? finding->victims[0].comm
								    : otherwise;
}

enum severity severity_of(double stall, double medium_from, double high_from)
{
	if (stall >= high_from)
		return SEVERITY_HIGH;
	return stall >= medium_from ? SEVERITY_MEDIUM : SEVERITY_LOW;
}

/* For `unknown`, and for labels of a site's own model, of which we know only the evidence. */
void describe_by_evidence(const struct scene *scene, struct finding *finding)
{
	const struct evidence *first = &finding->evidence[0];
	char strongest[160] = "";

	if (finding->evidence_count)
		snprintf(strongest, sizeof(strongest), "; the strongest sign is %s at %s",
			 first->feature, WITH_UNIT(first->value, first->unit));
	(void)scene;
	if (finding->fault == FAULT_UNKNOWN) {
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
