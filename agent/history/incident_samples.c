#include "agent/history/incident_samples.h"

#include <string.h>

struct span incident_span(const json_t *incident)
{
	return (struct span){ .since = json_number_at(incident, "start") - HAIR_SECONDS,
			      .until = json_number_at(incident, "last") + HAIR_SECONDS };
}

struct span incident_lead_up(const json_t *incident)
{
	double end = incident_span(incident).since;

	return (struct span){ .since = end - LEAD_UP_SECONDS, .until = end };
}

static bool has_culprit(const json_t *stored, const struct party *party)
{
	const json_t *culprit;
	size_t i;

	json_array_foreach(json_object_get(stored, "culprits"), i, culprit)
		if (json_number_at(culprit, "pid") == party->pid)
			return true;
	return false;
}

/* As when the incident was gathered: a place that wanders is told by its culprit. */
static bool may_have_wandered(const json_t *stored, const struct finding *finding)
{
	return where_is_host(finding->where) || where_is_host(json_text_at(stored, "where")) ||
	       (!fault_info(finding->fault)->per_place &&
		(!finding->culprit_count || has_culprit(stored, finding->culprits)));
}

static bool is_at_place(const json_t *stored, const struct finding *finding)
{
	json_t *where = json_text(finding->where);
	bool same = json_equal(where, json_object_get(stored, "where"));

	json_decref(where);
	return same;
}

int incident_find_finding(const json_t *incident, const struct finding *finding, double time)
{
	const json_t *stored;
	int near = -1;
	size_t i;

	json_array_foreach(json_object_get(incident, "findings"), i, stored) {
		if (strcmp(json_text_at(stored, "name"), finding->name) != 0 ||
		    time < json_number_at(stored, "start") - HAIR_SECONDS ||
		    time > json_number_at(stored, "end") + HAIR_SECONDS)
			continue;
		if (is_at_place(stored, finding))
			return i;
		if (may_have_wandered(stored, finding))
			near = i;
	}
	return near;
}
