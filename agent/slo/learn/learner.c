#include "agent/slo/learn/learner.h"

#include <sys/param.h>

#define BASELINE_REFRESH 16
/* Mistakes before it trains again: more while training finds nothing, as for a remote cause. */
#define SHORTEST_PATIENCE 6
#define LONGEST_PATIENCE 48
#define USEFUL_ACCURACY 0.75
/* Violations of a kind that no model explains, before one is induced for it. */
#define NEW_CAUSE_EXAMPLES 10

void slo_learner__release(struct slo_learner *learner)
{
	ensemble__release(&learner->ensemble);
	tan__free(learner->forecast.tan);
	learner->forecast.tan = NULL;
}

void assessment__attribute(struct assessment *assessment, struct attribution attribution)
{
	struct attribution *list = assessment->attributed;
	size_t place = assessment->count;

	for (; place && list[place - 1].weight < attribution.weight; place--)
		if (place < ATTRIBUTIONS_MAX)
			list[place] = list[place - 1];
	if (place < ATTRIBUTIONS_MAX)
		list[place] = attribution;
	assessment->count = MIN(assessment->count + 1, ATTRIBUTIONS_MAX);
}

static void refresh_baseline(struct slo_learner *learner)
{
	size_t age = learner->examples.seen[SLO_COMPLIANT] + 1;
	size_t allowed = age > EXAMPLES_NEEDED ? BASELINE_REFRESH : 1;

	if (learner->baseline_age && age - learner->baseline_age < allowed)
		return;
	baseline__compute(&learner->baseline, &learner->examples);
	learner->baseline_age = age;
}

/* A metric that has fallen is a symptom of the service doing less, whatever its weight. */
static void attribute(const struct slo_learner *learner, const struct member *member,
		      const struct metrics *metrics, struct assessment *assessment)
{
	float weights[TAN_MAX_METRICS];

	if (tan_scorer__score(&member->scorer, metrics->of, weights) <= 0)
		return;
	for (int i = 0; i < member->scorer.count; i++) {
		int metric = member->scorer.steps[i].input;

		if (metric >= 0 && weights[i] > 0 &&
		    range__is_raised(&learner->baseline.of[metric], metric, metrics->of[metric]))
			assessment__attribute(
				assessment,
				(struct attribution){ metric, metrics->of[metric], weights[i] });
	}
}

static bool explain_with(struct slo_learner *learner, struct member *member, unsigned int leading,
			 const struct metrics *metrics, struct assessment *assessment)
{
	int top;

	if (member__is_credible(member))
		attribute(learner, member, metrics, assessment);
	top = assessment->attributed[0].metric;
	if (!assessment->count || !(leading & 1U << metric_subsystem(top))) {
		assessment->count = 0;
		return false;
	}
	if (metric_is_pressure(top)) {
		member->resource = metric_subsystem(top);
		member->last_used = learner->ensemble.clock;
	}
	return true;
}

static enum explanation explain(struct slo_learner *learner, const struct metrics *metrics,
				struct assessment *assessment)
{
	struct strain strain = baseline__strain(&learner->baseline, metrics->of);

	for (size_t i = 0; i < learner->ensemble.count; i++)
		if (explain_with(learner, &learner->ensemble.members[i], strain.leading, metrics,
				 assessment))
			return EXPLANATION_HOST;
	if (strain.unusual < 0)
		return EXPLANATION_ELSEWHERE;
	assessment->unusual = strain.unusual;
	learner->unlearned[metric_subsystem(strain.unusual)]++;
	return EXPLANATION_UNLEARNED;
}

void slo_learner__observe(struct slo_learner *learner, const struct metrics *metrics,
			  enum slo_state state, struct assessment *assessment)
{
	*assessment = (struct assessment){ .probability = NAN };
	for (int metric = 0; metric < MEASURED_FEATURE_COUNT; metric++)
		if (metric_is_pressure(metric) && !isnan(metrics->of[metric]))
			assessment->measured |= 1U << metric_subsystem(metric);
	forecast__observe(&learner->forecast, metrics, state);
	if (state == SLO_UNKNOWN)
		return;
	if (state == SLO_VIOLATING)
		refresh_baseline(learner);
	if (learner->ensemble.count) {
		assessment->probability = member__probability(learner->ensemble.members, metrics);
		if (state == SLO_VIOLATING)
			assessment->explanation = explain(learner, metrics, assessment);
		score__add(&learner->score, state, is_right(assessment->probability, state), 1);
		ensemble__score(&learner->ensemble, metrics, state);
	}
	examples__add(&learner->examples, state, metrics);
	/* Only a mistake is news: through quiet days the same examples are not trained on again. */
	learner->mistakes += !learner->ensemble.count || !is_right(assessment->probability, state);
}

static int new_cause(const struct slo_learner *learner)
{
	for (int resource = 0; resource < SUBSYSTEM_COUNT; resource++)
		if (learner->unlearned[resource] >= NEW_CAUSE_EXAMPLES)
			return resource;
	return -1;
}

struct training *slo_learner__next_training(struct slo_learner *learner)
{
	bool misfit = examples__suffice(&learner->examples) &&
		      !ensemble__fits(&learner->ensemble) && learner->mistakes >= learner->patience;
	bool forecasting = forecast__wants_training(&learner->forecast);
	int cause = new_cause(learner);
	struct training *training = misfit || forecasting || cause >= 0 ? training__new() : NULL;

	if (!training)
		return NULL;
	if (misfit) {
		learner->mistakes = 0;
		training__add_general(training, &learner->examples);
	}
	if (cause >= 0) {
		learner->unlearned[cause] = 0;
		training__add_cause(training, &learner->examples, &learner->baseline, cause);
	}
	if (forecasting) {
		learner->forecast.age = 0;
		training__add_forecast(training, &learner->forecast.examples);
	}
	return training;
}

void slo_learner__learn(struct slo_learner *learner, struct training *training)
{
	bool useful = false;

	for (int i = 0; i < TRAINING_MODELS_MAX; i++) {
		if (!training->models[i])
			continue;
		ensemble__add(&learner->ensemble, training->models[i], training->accuracies[i]);
		training->models[i] = NULL;
		useful |= training->accuracies[i] >= USEFUL_ACCURACY;
	}
	ensemble__rank(&learner->ensemble);
	if (training->datasets[TRAINING_RECENT]) {
		size_t doubled = MIN(2 * learner->patience, LONGEST_PATIENCE);

		learner->patience = MAX(useful ? 0 : doubled, SHORTEST_PATIENCE);
	}
	if (training->forecast)
		forecast__set_model(&learner->forecast, training->forecast);
	training->forecast = NULL;
	training__free(training);
}

const char *slo_learner__waiting(const struct slo_learner *learner, char *out, size_t size)
{
	const size_t *seen = learner->examples.seen;

	if (learner->ensemble.count)
		return NULL;
	if (examples__suffice(&learner->examples))
		snprintf(out, size, "waiting for the first model, which is being learned");
	else
		snprintf(out, size,
			 "waiting for %d intervals of each state; has %zu compliant and %zu "
			 "violating",
			 EXAMPLES_NEEDED, seen[SLO_COMPLIANT], seen[SLO_VIOLATING]);
	return out;
}
