/* Reading an incident's JSON. */
#include "agent/core/incidents/incidents.h"

const char *incident_event_name(enum incident_event event)
{
	static const char *const names[] = { "open", "update", "close" };

	return names[event];
}

long incident_id(const json_t *incident)
{
	return json_integer_value(json_object_get(incident, "id"));
}

bool incident_overlaps(const json_t *incident, struct span span)
{
	return !(json_number_at(incident, "last") < span.since) &&
	       !(json_number_at(incident, "start") > span.until);
}

static void add_missing_keys(json_t *object, json_t *model)
{
	const char *key;
	json_t *value;

	json_object_foreach(model, key, value)
		if (!json_object_get(object, key))
			json_object_set_new_nocheck(object, key, json_null());
}

static void complete_finding(json_t *finding, double interval)
{
	static const struct finding blank = { .caused_by = -1, .culprit_count = 1 };
	static const char *const lists[] = { "culprits", "victims" };
	json_t *model = finding__to_json(&blank), *party;
	size_t i;

	for (size_t list = 0; list < sizeof(lists) / sizeof(*lists); list++)
		json_array_foreach(json_object_get(finding, lists[list]), i, party)
			add_missing_keys(party,
					 json_array_get(json_object_get(model, "culprits"), 0));
	add_missing_keys(finding, model);
	json_decref(model);
	json_object_update_missing_new(
		finding, json_pack("{sosi}", "seconds",
				   json_measure(interval * json_number_at(finding, "samples")),
				   "episodes", 1));
}

void incident_complete(json_t *incident)
{
	json_t *findings = json_object_get(incident, "findings"), *finding;
	const json_t *first = json_array_get(findings, 0);
	double length = json_number_at(incident, "last") - json_number_at(incident, "start");
	double steps = json_number_at(incident, "samples") - 1;
	size_t i;

	json_object_update_missing_new(incident, json_pack("{sO? sO? s[]}", "cause",
							   json_object_get(first, "name"), "where",
							   json_object_get(first, "where"), "slo"));
	json_array_foreach(findings, i, finding)
		complete_finding(finding, steps > 0 ? length / steps : INTERVAL_DEFAULT);
}
