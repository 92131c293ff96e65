#include "agent/slo/tracker.h"

#include <stdlib.h>
#include <string.h>

#include "agent/slo/explain/explanation.h"

/* One good interval among bad ones does not end an incident. */
#define HOLD_INTERVALS 2
#define AMENDMENTS_PER_SAMPLE 16
#define GRAVE_ERROR_RATE 0.25

struct tracker *tracker__open(struct event_base *events, const struct objective *objective,
			      struct trainer *trainer)
{
	static struct feed *(*const open_feed[])(struct event_base *, struct interval_queue *) = {
		[FEED_LOG] = log_feed__open,
		[FEED_STATSD] = statsd_feed__open,
		[FEED_PROBE] = probe_feed__open,
	};
	struct tracker *tracker = trainer ? calloc(1, sizeof(*tracker)) : NULL;

	if (!tracker) {
		trainer__close(trainer);
		return NULL;
	}
	memcpy(&tracker->objective, objective, sizeof(*objective));
	tracker->trainer = trainer;
	tracker->latest = (struct outcome){ .state = SLO_UNKNOWN,
					    .value_ms = NAN,
					    .requests = NAN,
					    .error_rate = NAN,
					    .unanswered = NAN };
	if (!interval_queue__init(&tracker->queue, &tracker->objective)) {
		if (objective->kind == FEED_SOCKETS)
			return tracker;
		if (objective->kind == FEED_PREDICATE)
			tracker->condition = condition__parse(objective->target);
		else
			tracker->feed = open_feed[objective->kind](events, &tracker->queue);
	}
	if (tracker->condition || tracker->feed)
		return tracker;
	tracker__close(tracker);
	return NULL;
}

void tracker__close(struct tracker *tracker)
{
	if (!tracker)
		return;
	if (tracker->feed)
		tracker->feed->close(tracker->feed);
	condition__free(tracker->condition);
	interval_queue__release(&tracker->queue);
	trainer__close(tracker->trainer);
	free(tracker);
}

static void measure(const struct tracker *tracker, const struct interval *interval,
		    struct metrics *metrics, struct outcome *outcome)
{
	const struct responses *responses = &interval->responses;
	const struct limits *limits = &tracker->objective.limits;

	*outcome = (struct outcome){
		.time = interval->end,
		.elapsed = interval->elapsed,
		.value_ms = NAN,
		.threshold_ms = limits->threshold_ms,
		.requests = tracker->feed ? responses__answered(responses) : NAN,
		.error_rate = responses__error_rate(responses),
		.unanswered = responses->answers[ANSWER_PENDING] ?: NAN,
		.failing = responses__fail_too_often(responses, limits),
		.hung = responses->hung,
	};
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (2 * interval->faulty[fault] > interval->samples)
			outcome->faults |= 1U << fault;
	moments__summarise(&interval->moments, metrics);
	if (tracker->condition)
		outcome->state = condition__judge(tracker->condition, metrics);
	else
		outcome->state = responses__judge(responses, limits, &outcome->value_ms);
	metrics->of[METRIC_LEVEL] = outcome->value_ms / limits->threshold_ms;
}

/* Across a pause the metrics do not describe the time in which the requests were served. */
static enum slo_state lesson_of(const struct interval *interval, enum slo_state state)
{
	return interval->gap ? SLO_UNKNOWN : state;
}

static void note_violation(struct tracker *tracker, const struct outcome *outcome,
			   const struct metrics *metrics)
{
	if (outcome->time >= tracker->violation.time || outcome == &tracker->latest)
		tracker->violation = *outcome;
	tracker->holding = HOLD_INTERVALS;
	episode__add(&tracker->episode, metrics, &outcome->assessment,
		     &tracker->trainer->learner.baseline);
}

static void judge(struct tracker *tracker, struct interval *interval, struct record *record)
{
	struct outcome *outcome = &tracker->latest;
	struct metrics metrics;

	measure(tracker, interval, &metrics, outcome);
	trainer__observe(tracker->trainer, &metrics, lesson_of(interval, outcome->state),
			 &outcome->assessment);
	interval->state = outcome->state;
	interval->listed = outcome->state == SLO_VIOLATING ? interval->end : record->sample.time;
	tracker->intervals[outcome->state]++;
	if (outcome->state == SLO_VIOLATING)
		note_violation(tracker, outcome, &metrics);
	else
		tracker->holding -= tracker->holding > 0;
	if (tracker->objective.kind == FEED_SOCKETS)
		outcome__store_automatic(outcome, record, tracker->objective.name);
	else
		outcome__store(outcome, record, tracker->objective.name);
}

/* Returns whether its state has changed. A violation has been announced, and stands. */
static bool judge_again(struct tracker *tracker, struct interval *interval, struct record *record)
{
	struct outcome outcome;
	struct metrics metrics;

	if (interval->state == SLO_VIOLATING)
		return false;
	measure(tracker, interval, &metrics, &outcome);
	if (outcome.state == interval->state)
		return false;
	outcome.time = interval->listed;
	trainer__amend(tracker->trainer, &metrics, lesson_of(interval, interval->state),
		       lesson_of(interval, outcome.state), &outcome.assessment);
	tracker->amended[interval->state]++;
	interval->state = outcome.state;
	tracker->intervals[outcome.state]++;
	if (outcome.state == SLO_VIOLATING)
		note_violation(tracker, &outcome, &metrics);
	outcome__store_amendment(&outcome, record, tracker->objective.name);
	return true;
}

void tracker__observe(struct tracker *tracker, struct record *record)
{
	struct interval *interval;
	size_t amended = 0;

	while (amended < AMENDMENTS_PER_SAMPLE &&
	       (interval = interval_queue__take_amended(&tracker->queue)))
		amended += judge_again(tracker, interval, record);
	interval_queue__add_sample(&tracker->queue, record);
	/* One a sample, which is all that the history has room for; no more than one ends. */
	interval = interval_queue__take(&tracker->queue);
	if (interval)
		judge(tracker, interval, record);
}

static enum severity severity_of(const struct tracker *tracker)
{
	const struct outcome *violation = &tracker->violation;
	double level = violation->value_ms / violation->threshold_ms;
	bool probed = tracker->objective.kind == FEED_PROBE;

	if (level >= 4 || violation->hung ||
	    (violation->failing && (probed || violation->error_rate >= GRAVE_ERROR_RATE)))
		return SEVERITY_HIGH;
	return level < 1.5 && !violation->failing ? SEVERITY_LOW : SEVERITY_MEDIUM;
}

json_t *tracker__violation(const struct tracker *tracker)
{
	json_t *object;

	if (!tracker->holding || !tracker->episode.violations)
		return NULL;
	object = json_pack("{ssss}", "name", tracker->objective.name, "severity",
			   severity_name(severity_of(tracker)));
	json_object_update_new(object, episode__to_json(&tracker->episode));
	outcome__tell_outage(&tracker->violation, object);
	return object;
}

static json_t *input_json(const struct tracker *tracker)
{
	const struct feed *feed = tracker->feed;
	json_t *object;

	if (!feed)
		return json_null();
	object = json_pack("{sI sI sI so}", "requests", (json_int_t)feed->requests, "unparsed",
			   (json_int_t)feed->unparsed, "late", (json_int_t)tracker->queue.late,
			   "problem", json_text(*feed->problem ? feed->problem : NULL));
	if (log_format__filters(&tracker->objective.log))
		json_object_set_new(object, "filtered", json_integer(feed->filtered));
	return object;
}

static json_t *forecast_json(const struct forecast *forecast)
{
	double probability = forecast__probability(forecast);

	if (isnan(probability))
		return json_null();
	return json_pack("{so si so so}", "probability", json_measure(probability),
			 "intervals_ahead", FORECAST_AHEAD, "balanced_accuracy",
			 json_measure(score__balanced(&forecast->score)), "same_as_now",
			 json_measure(score__balanced(&forecast->same_as_now)));
}

static json_t *learning_json(const struct slo_learner *learner)
{
	const struct ensemble *ensemble = &learner->ensemble;
	const struct member *in_use = ensemble__in_use(ensemble);
	char waiting[160];

	return json_pack("{ss? so so so}", "waiting",
			 slo_learner__waiting(learner, waiting, sizeof(waiting)), "model",
			 in_use ? member__describe(in_use) : json_null(), "models",
			 ensemble__describe(ensemble), "forecast",
			 forecast_json(&learner->forecast));
}

json_t *tracker__to_json(const struct tracker *tracker)
{
	const struct objective *objective = &tracker->objective;
	const struct limits *limits = &objective->limits;
	const size_t *counts = tracker->intervals;
	json_t *object, *intervals = json_object(), *latest = NULL;
	bool rates_errors = (objective->kind == FEED_LOG || objective->kind == FEED_PROBE) &&
			    limits->error_rate < 1;
	char statistic[16];

	for (int state = 0; state <= SLO_UNKNOWN; state++)
		json_object_set_new(intervals, slo_state_names[state],
				    json_integer(counts[state] - tracker->amended[state]));
	if (counts[SLO_COMPLIANT] + counts[SLO_VIOLATING] + counts[SLO_UNKNOWN])
		latest = outcome__to_json(&tracker->latest);
	object = json_pack(
		"{ss ss ss so ss? so so so sO? so so}", "name", objective->name, "state",
		slo_state_names[tracker->latest.state], "source", feed_kind_names[objective->kind],
		"target", json_text(objective->target), "statistic",
		!isnan(limits->threshold_ms) ? objective__statistic(objective, statistic) : NULL,
		"threshold_ms", json_measure(limits->threshold_ms), "interval_s",
		json_measure(objective->interval), "value_ms",
		json_measure(tracker->latest.value_ms), "requests",
		json_object_get(latest, "requests"), "intervals", intervals, "input",
		input_json(tracker));
	json_object_update_new(object,
			       json_pack("{sb so so}", "automatic", objective->kind == FEED_SOCKETS,
					 "error_rate", json_measure(tracker->latest.error_rate),
					 "error_rate_limit",
					 json_measure(rates_errors ? limits->error_rate : NAN)));
	json_object_update_new(object, learning_json(&tracker->trainer->learner));
	json_object_update_new(
		object,
		json_pack("{so? so?}", "latest", latest, "last_violation",
			  counts[SLO_VIOLATING] ? outcome__to_json(&tracker->violation) : NULL));
	return object;
}
