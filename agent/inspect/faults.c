#include <math.h>

#include "agent/inspect/inspect.h"

/* Room for each input with its trailing mean and variance. */
#define EXPLAINED_MAX (3 * FAULT_INPUTS_MAX)

static const char *state_of(const struct verdict *verdict, enum fault fault)
{
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].fault == (int)fault)
			return "holds";
	return isnan(verdict->probabilities[fault]) ? "not_assessed" : "clear";
}

static json_t *explain(const struct judge *judge, const struct observation *observation,
		       enum fault fault)
{
	const struct verdict *verdict = &observation->verdict;
	bool assessed = !isnan(verdict->probabilities[fault]);
	struct evidence evidence[EXPLAINED_MAX] = { 0 };
	size_t count = assessed ? judge__explain(judge, observation->sample.features, fault,
						 evidence, EXPLAINED_MAX)
				: 0;

	return json_pack("{ss ss so ss so so}", "name", fault_infos[fault].name, "state",
			 state_of(verdict, fault), "probability",
			 json_measure(verdict->probabilities[fault]), "meaning",
			 fault_infos[fault].meaning, "reason",
			 json_text(assessed ? NULL : verdict->not_assessed[fault]), "evidence",
			 evidence_to_json(evidence, count));
}

json_t *inspect_faults(struct agent *agent, const json_t *parameters)
{
	const struct observation *observation = agent__latest(agent);
	json_t *faults, *verdict;

	(void)parameters;
	if (!observation)
		return NULL;
	faults = json_array();
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		json_array_append_new(faults, explain(agent__judge(agent), observation, fault));
	verdict = verdict__to_json(&observation->verdict);
	json_object_set_new(verdict, "time", json_time(observation->sample.time));
	return json_pack("{soso}", "verdict", verdict, "faults", faults);
}
