/* The chance of a violation a few intervals ahead, and its record against "the same as now". */
#pragma once

#include "agent/slo/learn/examples.h"
#include "agent/slo/learn/score.h"
#include "model/tan/tan.h"

#define FORECAST_AHEAD 3

/* All zero is empty. */
struct forecast {
	struct tan *tan;
	struct tan_scorer scorer;
	struct score score, same_as_now; /* on the same recent intervals */
	size_t age;			 /* examples added since the last training */
	size_t steps;
	struct forecast_step {
		struct metrics metrics;
		enum slo_state state;
		double probability;
	} pending[FORECAST_AHEAD];
	struct examples examples; /* by the state that followed them */
};

/* Takes `tan` over. */
void forecast__set_model(struct forecast *forecast, struct tan *tan);

/* Every interval, unknown ones too. */
void forecast__observe(struct forecast *forecast, const struct metrics *metrics,
		       enum slo_state state);

bool forecast__wants_training(const struct forecast *forecast);

/* NaN unless it has been beating "the same as now". */
double forecast__probability(const struct forecast *forecast);
