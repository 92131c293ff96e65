#include "agent/slo/replay.h"

#include <stdlib.h>
#include <string.h>

#include "agent/slo/explain/explanation.h"
#include "agent/slo/explain/outcome.h"
#include "util/error.h"

struct replay {
	const double *columns[MEASURED_FEATURE_COUNT];
	const double *times, *levels;
	const double *ends; /* optional: present where an interval ended, known or not */
	double threshold;
	struct slo_learner learner;
	struct member first; /* only its scorer is used, which outlives the model */
	struct score fixed;
	size_t counts[SLO_KNOWN_STATES];
	json_t *history;
};

/* The agent stores slo_NAME_interval_s beside slo_NAME_ms and slo_NAME_violating. */
static const double *interval_ends(const struct table *table, const char *name)
{
	const char *suffix = strrchr(name, '_');
	const struct column *column;
	char sibling[256];

	snprintf(sibling, sizeof(sibling), "%.*s" OUTCOME_MARKER, suffix ? (int)(suffix - name) : 0,
		 name);
	column = table__find(table, sibling);
	return column ? column->numbers : NULL;
}

static int bind_columns(struct replay *replay, const struct table *table,
			const struct predicate *violation)
{
	const struct column *time = table__time(table);
	size_t found = 0;

	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++) {
		const struct column *column = table__find(table, feature_names[feature]);

		replay->columns[feature] = column ? column->numbers : NULL;
		found += replay->columns[feature] != NULL;
	}
	for (size_t i = 0; i < violation->count; i++) {
		int feature = feature_find(violation->comparisons[i].name);

		if (feature >= 0)
			replay->columns[FEATURE_MEASURED(feature)] = NULL;
	}
	replay->times = time ? time->numbers : NULL;
	replay->ends = interval_ends(table, violation->comparisons[0].name);
	replay->levels = table__find(table, violation->comparisons[0].name)->numbers;
	replay->threshold = violation->comparisons[0].bound ? violation->comparisons[0].bound : 1;
	if (!found)
		return error_set(EINVAL,
				 "%s has none of the agent's features; for other tables, "
				 "use `stalldx model train kind tan`",
				 table->source);
	return 0;
}

static void add_row(const struct replay *replay, size_t row, struct moments *moments)
{
	float features[MEASURED_FEATURE_COUNT];

	for (int i = 0; i < MEASURED_FEATURE_COUNT; i++)
		features[i] = replay->columns[i] ? replay->columns[i][row] : NAN;
	moments__add(moments, features);
}

static void take_interval(struct replay *replay, size_t row, const struct moments *moments,
			  enum slo_state state)
{
	struct slo_learner *learner = &replay->learner;
	struct assessment assessment;
	struct metrics metrics;
	struct training *training;
	json_t *entry;

	moments__summarise(moments, &metrics);
	metrics.of[METRIC_LEVEL] = replay->levels[row] / replay->threshold;
	slo_learner__observe(learner, &metrics, state, &assessment);
	replay->counts[state]++;
	if (replay->first.id)
		score__add(&replay->fixed, state,
			   is_right(member__probability(&replay->first, &metrics), state), 1);
	entry = json_pack("{so ss so}", "time", json_time(replay->times ? replay->times[row] : NAN),
			  "state", slo_state_names[state], "probability",
			  json_measure(assessment.probability));
	assessment__describe(&assessment, state, entry);
	json_array_append_new(replay->history, entry);
	training = slo_learner__next_training(learner);
	if (training) {
		training__run(training);
		slo_learner__learn(learner, training);
	}
	if (!replay->first.id && ensemble__in_use(&learner->ensemble))
		replay->first = *ensemble__in_use(&learner->ensemble);
}

static json_t *report(const struct replay *replay)
{
	const struct slo_learner *learner = &replay->learner;
	char waiting[160];

	return json_pack("{sI sI ss? sI so sI so so s{so so} sO}", "intervals",
			 (json_int_t)json_array_size(replay->history), "violations",
			 (json_int_t)replay->counts[SLO_VIOLATING], "waiting",
			 slo_learner__waiting(learner, waiting, sizeof(waiting)), "models_induced",
			 (json_int_t)learner->ensemble.induced, "models",
			 ensemble__describe(&learner->ensemble), "scored",
			 (json_int_t)learner->ensemble.clock, "balanced_accuracy",
			 json_measure(score__balanced(&learner->score)), "first_model_accuracy",
			 json_measure(score__balanced(&replay->fixed)), "forecast",
			 "balanced_accuracy",
			 json_measure(score__balanced(&learner->forecast.score)), "same_as_now",
			 json_measure(score__balanced(&learner->forecast.same_as_now)), "history",
			 replay->history);
}

static void take_rows(struct replay *replay, const enum truth *truths, size_t rows)
{
	struct moments moments = { 0 };

	for (size_t row = 0; row < rows; row++) {
		add_row(replay, row, &moments);
		if (truths[row] != TRUTH_UNKNOWN)
			take_interval(replay, row, &moments, state_of_truth(truths[row]));
		if (truths[row] != TRUTH_UNKNOWN || (replay->ends && !isnan(replay->ends[row])))
			memset(&moments, 0, sizeof(moments));
	}
}

json_t *slo_replay(const struct table *table, struct predicate *violation)
{
	enum truth *truths = predicate__apply(violation, table);
	struct replay *replay = truths ? calloc(1, sizeof(*replay)) : NULL;
	json_t *result = NULL;

	if (truths && !replay)
		error_no_memory();
	if (replay && !bind_columns(replay, table, violation)) {
		replay->history = json_array();
		take_rows(replay, truths, table->rows);
		result = report(replay);
		json_decref(replay->history);
		slo_learner__release(&replay->learner);
	}
	free(replay);
	free(truths);
	return result;
}
