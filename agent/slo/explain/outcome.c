#include "agent/slo/explain/outcome.h"

#include <string.h>
#include <strings.h>

#include "agent/slo/explain/explanation.h"

#define COLUMN(name, suffix) column_name((char[EXTRA_NAME_MAX]){ 0 }, name, suffix)
#define PREFIX "slo_"

static char *column_name(char *out, const char *name, const char *suffix)
{
	snprintf(out, EXTRA_NAME_MAX, PREFIX "%.64s%s", name, suffix);
	return out;
}

static json_t *count_json(double count)
{
	return isnan(count) ? json_null() : json_integer(llround(count));
}

json_t *outcome__to_json(const struct outcome *outcome)
{
	json_t *faults = json_array(), *object;

	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (outcome->faults & 1U << fault)
			json_array_append_new(faults, json_string(fault_infos[fault]->name));
	object = json_pack("{so ss so so so so so}", "time", json_time(outcome->time), "state",
			   slo_state_names[outcome->state], "value_ms",
			   json_measure(outcome->value_ms), "threshold_ms",
			   json_measure(outcome->threshold_ms), "requests",
			   count_json(outcome->requests), "probability",
			   json_measure(outcome->assessment.probability), "faults", faults);
	assessment__describe(&outcome->assessment, outcome->state, object);
	return object;
}

void outcome__store(const struct outcome *outcome, struct record *record, const char *name)
{
	record__add_extra(record, COLUMN(name, OUTCOME_MARKER), outcome->elapsed);
	record__add_extra(record, COLUMN(name, "_requests"), outcome->requests);
	record__add_extra(record, COLUMN(name, "_threshold_ms"), outcome->threshold_ms);
	if (outcome->state == SLO_UNKNOWN)
		return;
	record__add_extra(record, COLUMN(name, "_ms"), outcome->value_ms);
	record__add_extra(record, COLUMN(name, "_violating"), outcome->state == SLO_VIOLATING);
	record__add_extra(record, COLUMN(name, "_probability"), outcome->assessment.probability);
	if (outcome->state != SLO_VIOLATING)
		return;
	for (int resource = 0; resource < SUBSYSTEM_COUNT; resource++) {
		char suffix[24];

		snprintf(suffix, sizeof(suffix), "_weight_%s", subsystem_names[resource]);
		record__add_extra(record, COLUMN(name, suffix),
				  assessment__weight(&outcome->assessment, resource));
	}
	record__add_remark(record, COLUMN(name, ""), outcome__to_json(outcome));
}

static json_t *recall(const struct record *record, const char *name)
{
	double violating = record__extra(record, COLUMN(name, "_violating"));
	struct outcome outcome = {
		.time = record->sample.time,
		.state = isnan(violating) ? SLO_UNKNOWN : violating != 0,
		.value_ms = record__extra(record, COLUMN(name, "_ms")),
		.threshold_ms = record__extra(record, COLUMN(name, "_threshold_ms")),
		.requests = record__extra(record, COLUMN(name, "_requests")),
		.assessment.probability = record__extra(record, COLUMN(name, "_probability")),
	};
	json_t *object = json_pack("{so}", "name", json_text(name));

	json_object_update_new(object, outcome__to_json(&outcome));
	/* A table keeps the numbers of a violation, but not what explained it. */
	json_object_set_new(object, "summary", json_null());
	json_object_update(object, json_object_get(record->remarks, COLUMN(name, "")));
	return object;
}

void outcomes_recall(const struct record *record, const char *name, json_t *outcomes)
{
	for (size_t i = 0; i < record->extra_count; i++) {
		const struct extra *extra = &record->extras[i];
		int length = (int)strlen(extra->name) - (int)strlen(PREFIX OUTCOME_MARKER);
		char found[EXTRA_NAME_MAX];

		if (length <= 0 || isnan(extra->value))
			continue;
		snprintf(found, sizeof(found), "%.*s", length, extra->name + strlen(PREFIX));
		if (!strcmp(extra->name, COLUMN(found, OUTCOME_MARKER)) &&
		    (!name || !strcasecmp(name, found)))
			json_array_append_new(outcomes, recall(record, found));
	}
}
