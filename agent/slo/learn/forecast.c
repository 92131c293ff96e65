#include "agent/slo/learn/forecast.h"

#define SCORED_INTERVALS 100.0
#define REFRESH_INTERVALS 120

void forecast__set_model(struct forecast *forecast, struct tan *tan)
{
	tan__free(forecast->tan);
	forecast->tan = tan;
	tan__lower(tan, metric_names, METRIC_COUNT, &forecast->scorer);
}

static void settle(struct forecast *forecast, const struct forecast_step *past,
		   enum slo_state outcome)
{
	double keep = 1 - 1 / SCORED_INTERVALS;

	examples__add(&forecast->examples, outcome, &past->metrics);
	forecast->age++;
	if (isnan(past->probability))
		return;
	score__add(&forecast->score, outcome, is_right(past->probability, outcome), keep);
	score__add(&forecast->same_as_now, outcome, past->state == outcome, keep);
}

void forecast__observe(struct forecast *forecast, const struct metrics *metrics,
		       enum slo_state state)
{
	struct forecast_step *step = &forecast->pending[forecast->steps % FORECAST_AHEAD];

	if (forecast->steps++ >= FORECAST_AHEAD && step->state != SLO_UNKNOWN &&
	    state != SLO_UNKNOWN)
		settle(forecast, step, state);
	*step = (struct forecast_step){ *metrics, state, NAN };
	if (forecast->tan && state != SLO_UNKNOWN)
		step->probability =
			tan_probability(tan_scorer__score(&forecast->scorer, metrics->of, NULL));
}

bool forecast__wants_training(const struct forecast *forecast)
{
	return examples__suffice(&forecast->examples) &&
	       forecast->age >= (forecast->tan ? REFRESH_INTERVALS : EXAMPLES_NEEDED);
}

double forecast__probability(const struct forecast *forecast)
{
	if (!forecast->steps || !score__is_settled(&forecast->score) ||
	    !score__beats_chance(&forecast->score) ||
	    score__balanced(&forecast->score) <= score__balanced(&forecast->same_as_now))
		return NAN;
	return forecast->pending[(forecast->steps - 1) % FORECAST_AHEAD].probability;
}
