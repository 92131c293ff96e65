#include "agent/slo/explain/explanation.h"

#define METRICS_IN_SUMMARY 3

double assessment__weight(const struct assessment *assessment, enum subsystem resource)
{
	double weight = 0;

	if ((isnan(assessment->probability) && assessment->explanation == EXPLANATION_NONE) ||
	    assessment->explanation == EXPLANATION_UNLEARNED)
		return NAN;
	for (size_t i = 0; i < assessment->count; i++)
		if (metric_subsystem(assessment->attributed[i].metric) == resource)
			weight += assessment->attributed[i].weight;
	return weight;
}

static json_t *attributed_json(const struct assessment *assessment)
{
	json_t *list = json_array();

	for (size_t i = 0; i < assessment->count; i++) {
		const struct attribution *each = &assessment->attributed[i];

		json_array_append_new(
			list, json_pack("{ss so ss so ss}", "feature", metric_names[each->metric],
					"value", json_measure(each->value), "unit",
					metric_info(each->metric)->unit, "weight",
					json_measure(each->weight), "resource",
					subsystem_names[metric_subsystem(each->metric)]));
	}
	return list;
}

static json_t *exonerated_json(const struct assessment *assessment)
{
	json_t *list = json_array();

	for (int resource = 0; resource < SUBSYSTEM_COUNT; resource++)
		if (assessment->measured & 1U << resource &&
		    assessment__weight(assessment, resource) == 0)
			json_array_append_new(list, json_string(subsystem_names[resource]));
	return list;
}

static json_t *attribution_summary(const struct assessment *assessment)
{
	char text[METRICS_IN_SUMMARY * 160] = "";
	size_t length = 0;

	for (size_t i = 0; i < assessment->count && i < METRICS_IN_SUMMARY; i++) {
		const struct attribution *each = &assessment->attributed[i];
		const struct feature_info *info = metric_info(each->metric);

		length += snprintf(text + length, sizeof(text) - length, "%s%.100s %s",
				   i ? ", " : "", info->label, WITH_UNIT(each->value, info->unit));
	}
	return json_sprintf("attributed to %s: %s",
			    subsystem_names[metric_subsystem(assessment->attributed[0].metric)],
			    text);
}

static json_t *summary_json(const struct assessment *assessment)
{
	switch (assessment->explanation) {
	case EXPLANATION_HOST:
		return attribution_summary(assessment);
	case EXPLANATION_ELSEWHERE:
		return json_string("no host metric explains this");
	case EXPLANATION_UNLEARNED:
		return json_sprintf("no model explains this yet, but %s (%s) is unusually high",
				    metric_names[assessment->unusual],
				    subsystem_names[metric_subsystem(assessment->unusual)]);
	default:
		return json_string("there is no model yet to explain this");
	}
}

void assessment__describe(const struct assessment *assessment, enum slo_state state, json_t *object)
{
	bool violating = state == SLO_VIOLATING;
	bool explained = assessment->explanation == EXPLANATION_HOST;
	bool decided = explained || assessment->explanation == EXPLANATION_ELSEWHERE;

	json_object_update_new(
		object, json_pack("{so so so so}", "explained",
				  decided ? json_boolean(explained) : json_null(), "attributed",
				  attributed_json(assessment), "exonerated",
				  decided ? exonerated_json(assessment) : json_array(), "summary",
				  violating ? summary_json(assessment) : json_null()));
}

json_t *member__describe(const struct member *member)
{
	json_t *metrics = json_array();

	for (size_t i = 0; i < member->tan->metric_count; i++)
		json_array_append_new(metrics, json_text(member->tan->metrics[i].name));
	return json_pack("{sI so so ss so}", "id", (json_int_t)member->id, "metrics", metrics,
			 "balanced_accuracy", json_measure(member__accuracy(member)),
			 "accuracy_from",
			 score__is_settled(&member->later) ? "later intervals" : "cross-validation",
			 "recent_score", json_measure(score__balanced(&member->recent)));
}

json_t *ensemble__describe(const struct ensemble *ensemble)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ensemble->count; i++)
		if (member__beats_chance(&ensemble->members[i]) ||
		    member__is_credible(&ensemble->members[i]))
			json_array_append_new(list, member__describe(&ensemble->members[i]));
	return list;
}
