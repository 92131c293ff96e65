#include "agent/slo/learn/learner.h"

#include <string.h>
#include <sys/param.h>

#define BASELINE_REFRESH 16
/* Mistakes before it trains again: more while training finds nothing, as for a remote cause. */
#define SHORTEST_PATIENCE 6
#define LONGEST_PATIENCE 48
#define USEFUL_ACCURACY 0.75
/* Violations of a kind that no model explains, before one is induced for it. */
#define NEW_CAUSE_EXAMPLES 10
#define FRUGAL_EXAMPLES 64
#define FRUGAL_PATIENCE 192

void slo_learner__make_frugal(struct slo_learner *learner)
{
	learner->frugal = true;
	learner->examples.limit = FRUGAL_EXAMPLES;
}

void slo_learner__release(struct slo_learner *learner)
{
	bool frugal = learner->frugal;

	ensemble__release(&learner->ensemble);
	tan__free(learner->forecast.tan);
	examples__release(&learner->examples);
	examples__release(&learner->forecast.examples);
	memset(learner, 0, sizeof(*learner));
	if (frugal)
		slo_learner__make_frugal(learner);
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

		if (metric >= 0 && weights[i] > 0 && metric_may_explain(metric) &&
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

static bool has_trained(const struct slo_learner *learner)
{
	return learner->ensemble.count || learner->patience;
}

static void assess(struct slo_learner *learner, const struct metrics *metrics, enum slo_state state,
		   struct assessment *assessment)
{
	const struct member *in_use = ensemble__in_use(&learner->ensemble);

	*assessment = (struct assessment){ .probability = NAN };
	for (int metric = 0; metric < MEASURED_FEATURE_COUNT; metric++)
		if (metric_is_pressure(metric) && !isnan(metrics->of[metric]))
			assessment->measured |= 1U << metric_subsystem(metric);
	if (state == SLO_UNKNOWN)
		return;
	if (state == SLO_VIOLATING)
		refresh_baseline(learner);
	if (state == SLO_VIOLATING && has_trained(learner))
		assessment->explanation = explain(learner, metrics, assessment);
	if (in_use) {
		assessment->probability = member__probability(in_use, metrics);
		score__add(&learner->score, state, is_right(assessment->probability, state), 1);
	}
	if (learner->ensemble.count)
		ensemble__score(&learner->ensemble, metrics, state);
	examples__add(&learner->examples, state, metrics);
	/* Only a mistake is news: through quiet days the same examples are not trained on again. */
	learner->mistakes += !is_right(assessment->probability, state);
}

void slo_learner__observe(struct slo_learner *learner, const struct metrics *metrics,
			  enum slo_state state, struct assessment *assessment)
{
	if (!learner->frugal)
		forecast__observe(&learner->forecast, metrics, state);
	assess(learner, metrics, state, assessment);
}

void slo_learner__amend(struct slo_learner *learner, const struct metrics *metrics,
			enum slo_state was, enum slo_state state, struct assessment *assessment)
{
	if (was != SLO_UNKNOWN)
		examples__retract(&learner->examples, was, metrics);
	assess(learner, metrics, state, assessment);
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
		size_t doubled = MIN(2 * learner->patience,
				     learner->frugal ? FRUGAL_PATIENCE : LONGEST_PATIENCE);

		learner->patience = MAX(useful ? 0 : doubled, SHORTEST_PATIENCE);
	}
	if (training->forecast)
		forecast__set_model(&learner->forecast, training->forecast);
	training->forecast = NULL;
	training__free(training);
}

const char *slo_learner__waiting(const struct slo_learner *learner, char *out, size_t size)
{
	const size_t *held = learner->examples.held;

	if (ensemble__in_use(&learner->ensemble))
		return NULL;
	if (has_trained(learner))
		snprintf(out, size,
			 "waiting for a model that beats chance on intervals that it did not train "
			 "on");
	else if (examples__suffice(&learner->examples))
		snprintf(out, size, "waiting for the first model, which is being learned");
	else
		snprintf(out, size,
			 "waiting for %d intervals of each state; has %zu compliant and %zu "
			 "violating",
			 EXAMPLES_NEEDED, held[SLO_COMPLIANT], held[SLO_VIOLATING]);
	return out;
}
