#include <math.h>

#include "agent/daemon/state.h"

/* Room for each input with its trailing mean and variance. */
#define EXPLAINED_MAX (3 * FAULT_INPUTS_MAX)

static const char *state_of(const struct verdict *verdict, enum fault_id fault)
{
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].fault == (int)fault)
			return "holds";
	return isnan(verdict->probabilities[fault]) ? "not_assessed" : "clear";
}

static json_t *explain(const struct classifier *classifier, const struct record *record,
		       enum fault_id fault)
{
	const struct verdict *verdict = &record->verdict;
	bool assessed = !isnan(verdict->probabilities[fault]);
	struct evidence evidence[EXPLAINED_MAX] = { 0 };
	size_t count = assessed ? classifier__explain(classifier, record->sample.features, fault,
						      evidence, EXPLAINED_MAX)
				: 0;

	return json_pack("{ss ss so ss so so}", "name", fault_infos[fault]->name, "state",
			 state_of(verdict, fault), "probability",
			 json_measure(verdict->probabilities[fault]), "meaning",
			 fault_infos[fault]->meaning, "reason",
			 json_text(assessed ? NULL : verdict->not_assessed[fault]), "evidence",
			 evidence_to_json(evidence, count));
}

json_t *agent__faults(struct agent *agent, const json_t *parameters)
{
	const struct record *record = agent->latest;
	json_t *faults, *verdict;

	(void)parameters;
	if (!record) {
		error_set(EAGAIN, "the agent has not taken its first sample yet");
		return NULL;
	}
	faults = json_array();
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		json_array_append_new(faults, explain(agent->classifier, record, fault));
	verdict = verdict__to_json(&record->verdict);
	json_object_set_new(verdict, "time", json_time(record->sample.time));
	return json_pack("{soso}", "verdict", verdict, "faults", faults);
}
