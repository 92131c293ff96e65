#include "agent/slo/learn/student.h"

#include <sys/param.h>

#define BASELINE_REFRESH 16
/* Mistakes between lessons. They grow while lessons find nothing, as when the cause is remote. */
#define SHORTEST_PATIENCE 6
#define LONGEST_PATIENCE 48
#define USEFUL_ACCURACY 0.75
/* Violations of a kind that no model explains, before one is induced for it. */
#define NEW_CAUSE_EXAMPLES 10

void student__release(struct student *student)
{
	ensemble__release(&student->ensemble);
	tan__free(student->forecast.tan);
	student->forecast.tan = NULL;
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

static void refresh_baseline(struct student *student)
{
	size_t age = student->examples.seen[SLO_COMPLIANT] + 1;
	size_t allowed = age > EXAMPLES_NEEDED ? BASELINE_REFRESH : 1;

	if (student->baseline_age && age - student->baseline_age < allowed)
		return;
	baseline__compute(&student->baseline, &student->examples);
	student->baseline_age = age;
}

/* A metric that has fallen is a symptom of the service doing less, whatever its weight. */
static void attribute(const struct student *student, const struct member *member,
		      const struct metrics *metrics, struct assessment *assessment)
{
	float weights[TAN_MAX_METRICS];

	if (tan_scorer__score(&member->scorer, metrics->of, weights) <= 0)
		return;
	for (int i = 0; i < member->scorer.count; i++) {
		int metric = member->scorer.steps[i].input;

		if (metric >= 0 && weights[i] > 0 &&
		    range__is_raised(&student->baseline.of[metric], metric, metrics->of[metric]))
			assessment__attribute(
				assessment,
				(struct attribution){ metric, metrics->of[metric], weights[i] });
	}
}

static bool explain_with(struct student *student, struct member *member, unsigned int leading,
			 const struct metrics *metrics, struct assessment *assessment)
{
	int top;

	if (member__is_credible(member))
		attribute(student, member, metrics, assessment);
	top = assessment->attributed[0].metric;
	if (!assessment->count || !(leading & 1U << metric_resource(top))) {
		assessment->count = 0;
		return false;
	}
	if (metric_is_pressure(top)) {
		member->resource = metric_resource(top);
		member->last_used = student->ensemble.clock;
	}
	return true;
}

static enum explanation explain(struct student *student, const struct metrics *metrics,
				struct assessment *assessment)
{
	struct strain strain = baseline__strain(&student->baseline, metrics->of);

	for (size_t i = 0; i < student->ensemble.count; i++)
		if (explain_with(student, &student->ensemble.members[i], strain.leading, metrics,
				 assessment))
			return EXPLANATION_HOST;
	if (strain.unusual < 0)
		return EXPLANATION_ELSEWHERE;
	assessment->unusual = strain.unusual;
	student->unlearned[metric_resource(strain.unusual)]++;
	return EXPLANATION_UNLEARNED;
}

void student__observe(struct student *student, const struct metrics *metrics, enum slo_state state,
		      struct assessment *assessment)
{
	*assessment = (struct assessment){ .probability = NAN };
	for (int metric = 0; metric < MEASURED_FEATURE_COUNT; metric++)
		if (metric_is_pressure(metric) && !isnan(metrics->of[metric]))
			assessment->measured |= 1U << metric_resource(metric);
	forecast__observe(&student->forecast, metrics, state);
	if (state == SLO_UNKNOWN)
		return;
	if (state == SLO_VIOLATING)
		refresh_baseline(student);
	if (student->ensemble.count) {
		assessment->probability = member__probability(student->ensemble.members, metrics);
		if (state == SLO_VIOLATING)
			assessment->explanation = explain(student, metrics, assessment);
		score__add(&student->score, state, is_right(assessment->probability, state), 1);
		ensemble__score(&student->ensemble, metrics, state);
	}
	examples__add(&student->examples, state, metrics);
	/* Only a mistake is news: through quiet days the same examples are not studied again. */
	student->mistakes += !student->ensemble.count || !is_right(assessment->probability, state);
}

static int new_cause(const struct student *student)
{
	for (int resource = 0; resource < RESOURCE_COUNT; resource++)
		if (student->unlearned[resource] >= NEW_CAUSE_EXAMPLES)
			return resource;
	return -1;
}

struct lesson *student__next_lesson(struct student *student)
{
	bool misfit = examples__suffice(&student->examples) &&
		      !ensemble__fits(&student->ensemble) && student->mistakes >= student->patience;
	bool forecasting = forecast__wants_lesson(&student->forecast);
	int cause = new_cause(student);
	struct lesson *lesson = misfit || forecasting || cause >= 0 ? lesson__new() : NULL;

	if (!lesson)
		return NULL;
	if (misfit) {
		student->mistakes = 0;
		lesson__add_general(lesson, &student->examples);
	}
	if (cause >= 0) {
		student->unlearned[cause] = 0;
		lesson__add_cause(lesson, &student->examples, &student->baseline, cause);
	}
	if (forecasting) {
		student->forecast.age = 0;
		lesson__add_forecast(lesson, &student->forecast.examples);
	}
	return lesson;
}

void student__learn(struct student *student, struct lesson *lesson)
{
	bool useful = false;

	for (int i = 0; i < LESSON_MODELS_MAX; i++) {
		if (!lesson->models[i])
			continue;
		ensemble__add(&student->ensemble, lesson->models[i], lesson->accuracies[i]);
		lesson->models[i] = NULL;
		useful |= lesson->accuracies[i] >= USEFUL_ACCURACY;
	}
	ensemble__rank(&student->ensemble);
	if (lesson->datasets[LESSON_RECENT]) {
		size_t doubled = MIN(2 * student->patience, LONGEST_PATIENCE);

		student->patience = MAX(useful ? 0 : doubled, SHORTEST_PATIENCE);
	}
	if (lesson->forecast)
		forecast__set_model(&student->forecast, lesson->forecast);
	lesson->forecast = NULL;
	lesson__free(lesson);
}

const char *student__waiting(const struct student *student, char *out, size_t size)
{
	const size_t *seen = student->examples.seen;

	if (student->ensemble.count)
		return NULL;
	if (examples__suffice(&student->examples))
		snprintf(out, size, "waiting for the first model, which is being learned");
	else
		snprintf(out, size,
			 "waiting for %d intervals of each state; has %zu compliant and %zu "
			 "violating",
			 EXAMPLES_NEEDED, seen[SLO_COMPLIANT], seen[SLO_VIOLATING]);
	return out;
}
