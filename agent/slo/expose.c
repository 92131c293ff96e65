/* The objectives' Prometheus metrics. */
#include "agent/slo/explain/explanation.h"
#include "agent/slo/tracker.h"
#include "util/array.h"

static double violating(const struct tracker *tracker)
{
	return tracker->latest.state == SLO_UNKNOWN ? NAN : tracker->latest.state == SLO_VIOLATING;
}

static double response_time(const struct tracker *tracker)
{
	return tracker->latest.value_ms / 1000;
}

static double threshold(const struct tracker *tracker)
{
	return tracker->objective.limits.threshold_ms / 1000;
}

static double error_rate(const struct tracker *tracker)
{
	return tracker->latest.error_rate;
}

static const struct member *in_use(const struct tracker *tracker)
{
	return ensemble__in_use(&tracker->trainer->learner.ensemble);
}

static double unexplained(const struct tracker *tracker)
{
	const struct assessment *assessment = &tracker->latest.assessment;

	if (!tracker->trainer->learner.ensemble.count &&
	    assessment->explanation == EXPLANATION_NONE)
		return NAN;
	return assessment->explanation == EXPLANATION_ELSEWHERE;
}

static double models(const struct tracker *tracker)
{
	return tracker->trainer->learner.ensemble.count;
}

static double accuracy(const struct tracker *tracker)
{
	return in_use(tracker) ? member__accuracy(in_use(tracker)) : NAN;
}

static double forecast(const struct tracker *tracker)
{
	return forecast__probability(&tracker->trainer->learner.forecast);
}

static double requests(const struct tracker *tracker)
{
	return tracker->feed ? (double)tracker->feed->requests : NAN;
}

static double unparsed(const struct tracker *tracker)
{
	return tracker->feed ? (double)tracker->feed->unparsed : NAN;
}

static double late(const struct tracker *tracker)
{
	return tracker->feed ? (double)tracker->queue.late : NAN;
}

static const struct {
	const char *name, *type, *help;
	double (*value)(const struct tracker *tracker);
} families[] = {
	{ "stalldx_slo_violating", "gauge",
	  "Whether the last interval violated the objective; absent while that is unknown",
	  violating },
	{ "stalldx_slo_response_time_seconds", "gauge",
	  "The objective's statistic over the last interval", response_time },
	{ "stalldx_slo_threshold_seconds", "gauge", "The objective's threshold", threshold },
	{ "stalldx_slo_error_ratio", "gauge",
	  "The share of the last interval's requests that failed", error_rate },
	{ "stalldx_slo_unexplained", "gauge",
	  "Whether the last interval was a violation that no host metric explains", unexplained },
	{ "stalldx_slo_models", "gauge", "Models that are kept for the objective", models },
	{ "stalldx_slo_model_balanced_accuracy", "gauge",
	  "Accuracy of the model in use on intervals that it did not train on", accuracy },
	{ "stalldx_slo_forecast_probability", "gauge",
	  "Chance of a violation three intervals ahead; absent unless it beats the same as now",
	  forecast },
	{ "stalldx_slo_requests_total", "counter", "Response times that were read", requests },
	{ "stalldx_slo_unparsed_lines_total", "counter", "Lines that held no response time",
	  unparsed },
	{ "stalldx_slo_late_requests_total", "counter",
	  "Response times that came too late for their interval", late },
};

static void expose_intervals(const struct tracker *tracker, struct exposition *out)
{
	for (int state = 0; state <= SLO_UNKNOWN; state++)
		exposition__value(
			out,
			LABELS("slo", tracker->objective.name, "state", slo_state_names[state]),
			tracker->intervals[state]);
}

static void expose_weights(const struct tracker *tracker, struct exposition *out)
{
	for (int resource = 0; resource < SUBSYSTEM_COUNT && models(tracker); resource++)
		exposition__value(out,
				  LABELS("slo", tracker->objective.name, "resource",
					 subsystem_names[resource]),
				  assessment__weight(&tracker->latest.assessment, resource));
}

static void expose_attributed(const struct tracker *tracker, struct exposition *out)
{
	const struct assessment *assessment = &tracker->latest.assessment;

	for (size_t i = 0; i < assessment->count; i++)
		exposition__value(out,
				  LABELS("slo", tracker->objective.name, "feature",
					 metric_names[assessment->attributed[i].metric]),
				  assessment->attributed[i].weight);
}

static const struct {
	const char *name, *type, *help;
	void (*expose)(const struct tracker *tracker, struct exposition *out);
} labelled_families[] = {
	{ "stalldx_slo_intervals_total", "counter", "Intervals that were judged",
	  expose_intervals },
	{ "stalldx_slo_resource_weight", "gauge",
	  "Log odds of the last interval's violation that are attributed to a resource",
	  expose_weights },
	{ "stalldx_slo_attributed_weight", "gauge",
	  "Log odds of the last interval's violation that are attributed to a metric",
	  expose_attributed },
};

void trackers_expose(struct tracker *const *trackers, size_t count, struct exposition *out)
{
	if (!count)
		return;
	for (size_t f = 0; f < ARRAY_SIZE(families); f++) {
		exposition__family(out, families[f].name, families[f].type, families[f].help);
		for (size_t i = 0; i < count; i++)
			exposition__value(out, LABELS("slo", trackers[i]->objective.name),
					  families[f].value(trackers[i]));
	}
	for (size_t f = 0; f < ARRAY_SIZE(labelled_families); f++) {
		exposition__family(out, labelled_families[f].name, labelled_families[f].type,
				   labelled_families[f].help);
		for (size_t i = 0; i < count; i++)
			labelled_families[f].expose(trackers[i], out);
	}
}
