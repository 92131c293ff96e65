#include "agent/slo/explain/episode.h"

#include "agent/slo/explain/explanation.h"

/* A metric that was attributed in fewer of the explained violations was there by chance. */
#define STEADY_SHARE 0.25
/* In a signature, being attributed adds this to being out of range, which counts up to 1. */
#define ATTRIBUTION_STRENGTH 0.5
#define FAINTEST_STRENGTH 0.05

void episode__add(struct episode *episode, const struct metrics *metrics,
		  const struct assessment *assessment, const struct baseline *baseline)
{
	episode->violations++;
	episode->explanations[assessment->explanation]++;
	episode->last = *assessment;
	if (assessment->explanation == EXPLANATION_UNLEARNED)
		episode->unusual = assessment->unusual;
	for (size_t i = 0; i < assessment->count; i++) {
		const struct attribution *each = &assessment->attributed[i];

		episode->of[each->metric].attributions++;
		episode->of[each->metric].weights += each->weight;
		episode->of[each->metric].values += each->value;
	}
	for (int metric = 0; metric < MEASURED_FEATURE_COUNT; metric++)
		if (metric_may_explain(metric))
			episode->excesses[metric] +=
				range__excess(&baseline->of[metric], metric, metrics->of[metric]);
}

/* A cause is learned partway through its first incident, so "not yet" counts towards the host. */
static enum explanation usual_explanation(const size_t *counts)
{
	if (counts[EXPLANATION_ELSEWHERE] >
	    counts[EXPLANATION_HOST] + counts[EXPLANATION_UNLEARNED])
		return EXPLANATION_ELSEWHERE;
	if (counts[EXPLANATION_HOST])
		return EXPLANATION_HOST;
	return counts[EXPLANATION_UNLEARNED] ? EXPLANATION_UNLEARNED : EXPLANATION_NONE;
}

static void sum_up(const struct episode *episode, struct assessment *total)
{
	double explained = episode->explanations[EXPLANATION_HOST], most = 0;

	*total = episode->last;
	total->count = 0;
	total->unusual = episode->unusual;
	total->explanation = usual_explanation(episode->explanations);
	if (total->explanation != EXPLANATION_HOST)
		return;
	for (int metric = 0; metric < HOST_METRIC_COUNT; metric++)
		most = fmax(most, episode->of[metric].attributions);
	for (int metric = 0; metric < HOST_METRIC_COUNT; metric++) {
		double times = episode->of[metric].attributions;
		struct attribution mean = { .metric = metric };

		if (times < fmin(STEADY_SHARE * explained, most))
			continue;
		mean.value = episode->of[metric].values / times;
		mean.weight = episode->of[metric].weights / explained;
		assessment__attribute(total, mean);
	}
}

/*
 * Models come and go, and two may name different metrics for one cause. So a signature also holds
 * every feature that left its compliant range, which stays comparable.
 */
static json_t *signature_json(const struct episode *episode)
{
	json_t *signature = json_object();

	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++) {
		double attributions = fmaxf(episode->of[feature].attributions,
					    episode->of[METRIC_VARIANCE(feature)].attributions);
		double strength = episode->excesses[feature] + ATTRIBUTION_STRENGTH * attributions;

		strength /= episode->violations;
		if (strength >= FAINTEST_STRENGTH)
			json_object_set_new(signature, feature_names[feature],
					    json_measure(round(strength * 100) / 100));
	}
	return signature;
}

json_t *episode__to_json(const struct episode *episode)
{
	json_t *object = json_pack("{sI}", "violations", (json_int_t)episode->violations);
	struct assessment total;

	sum_up(episode, &total);
	assessment__describe(&total, SLO_VIOLATING, object);
	json_object_set_new(object, "signature", signature_json(episode));
	return object;
}
