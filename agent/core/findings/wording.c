#include "agent/core/findings/wording.h"

#include <math.h>
#include <string.h>

#include "agent/core/names/cgroup_path.h"

#define THROTTLED_MEDIUM 0.2
#define THROTTLED_HIGH 0.5

float location__value(const struct location *location, enum feature feature)
{
	float value = sample__reading(location->sample, location->place, feature);

	return isnan(value) ? location->sample->features[feature] : value;
}

const char *location__name(const struct location *location, const char *otherwise)
{
	return location->place == NO_PLACE ? otherwise
					   : location->sample->places[location->place].name;
}

const struct tally *location__tally(const struct location *location, const char *name)
{
	const struct sample *sample = location->sample;

	for (size_t i = 0; i < sample->tally_count; i++)
		if (sample->tallies[i].place == location->place &&
		    !strcmp(sample->tallies[i].name, name))
			return &sample->tallies[i];
	return NULL;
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

const char *cgroup_unit(const char *path)
{
	const char *leaf = strrchr(path, '/');
	struct cgroup_path parsed;

	cgroup_path__parse(&parsed, path);
	return leaf && parsed.kind == SERVICE_UNIT && parsed.user == NO_USER &&
			       !strcmp(leaf + 1, parsed.name)
		       ? leaf + 1
		       : NULL;
}

enum severity severity_of(double stall, double medium_from, double high_from)
{
	if (stall >= high_from)
		return SEVERITY_HIGH;
	return stall >= medium_from ? SEVERITY_MEDIUM : SEVERITY_LOW;
}

/* A limit on work that asked to wait does what it was set for. */
enum severity finding__severity_of_throttle(const struct finding *finding, float share)
{
	bool all_yield = finding->victim_count;

	for (size_t i = 0; i < finding->victim_count; i++)
		all_yield &= finding->victims[i].nice >= YIELDING_NICE;
	return all_yield ? SEVERITY_LOW : severity_of(share, THROTTLED_MEDIUM, THROTTLED_HIGH);
}
