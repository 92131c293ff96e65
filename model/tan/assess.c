/* Scoring the held-out folds, several rows at a time. This is where selection spends its time. */
#include "model/tan/selection.h"

/* The log odds at which a row counts as three quarters right. */
#define SMOOTHING 1.0f

/* offset + z0^2 - z1^2, where each z is gain * value + pull * parent + shift. */
struct term {
	tan_lanes offset, gain[TAN_STATES], pull[TAN_STATES], shift[TAN_STATES];
};

struct lane_step {
	const float *values, *parents;
	bool has_gaps;
	struct term joint;
	struct term alone; /* for rows that lack the parent: close to marginalising it, and cheap */
};

static tan_lanes splat(float value)
{
	return (tan_lanes){ 0 } + value;
}

static struct term term_of(const struct tan_node *node)
{
	struct term term = {
		.offset = splat(0.5f * logf(node->given[0].variance / node->given[1].variance)),
	};

	for (int state = 0; state < TAN_STATES; state++) {
		double gain = sqrt(0.5 / node->given[state].variance);

		term.gain[state] = splat(gain);
		term.pull[state] = splat(-gain * node->given[state].slope);
		term.shift[state] = splat(-gain * node->given[state].intercept);
	}
	return term;
}

static struct term term_alone(const struct tan_marginal marginals[TAN_STATES])
{
	struct tan_node node = { 0 };

	for (int state = 0; state < TAN_STATES; state++) {
		node.given[state].intercept = marginals[state].mean;
		node.given[state].variance = marginals[state].variance;
	}
	return term_of(&node);
}

static void prepare_steps(const struct tan_members *members, unsigned int fold,
			  struct lane_step *steps)
{
	struct tan_node nodes[TAN_MAX_METRICS];

	tan_members__fit(members, fold, nodes);
	for (size_t i = 0; i < members->count; i++) {
		const struct tan_node *above =
			nodes[i].parent < 0 ? &nodes[i] : &nodes[nodes[i].parent];
		const struct tan_column *own = &members->list[nodes[i].member]->column;
		const struct tan_column *parent = &members->list[above->member]->column;

		steps[i].values = own->values;
		steps[i].parents = parent->values;
		steps[i].has_gaps = own->has_gaps || parent->has_gaps;
		steps[i].joint = term_of(&nodes[i]);
		if (steps[i].has_gaps)
			steps[i].alone = term_alone(own->without[fold]);
	}
}

static inline tan_lanes evaluate(const struct term *term, tan_lanes value, tan_lanes parent)
{
	tan_lanes z0 = term->gain[0] * value + term->pull[0] * parent + term->shift[0];
	tan_lanes z1 = term->gain[1] * value + term->pull[1] * parent + term->shift[1];

	return term->offset + (z0 - z1) * (z0 + z1);
}

static inline tan_lanes unless_missing(tan_lanes first, tan_lanes otherwise)
{
	return tan_either(first >= -INFINITY, first, otherwise);
}

static inline tan_lanes log_odds_at(const struct lane_step *steps, size_t count, size_t place)
{
	const tan_lanes zero = { 0 };
	tan_lanes log_odds = zero;

	for (const struct lane_step *step = steps; step < steps + count; step++) {
		tan_lanes value = *(const tan_lanes *)&step->values[place];
		tan_lanes term =
			evaluate(&step->joint, value, *(const tan_lanes *)&step->parents[place]);

		if (step->has_gaps)
			term = unless_missing(
				term, unless_missing(evaluate(&step->alone, value, zero), zero));
		log_odds += term;
	}
	return log_odds;
}

/* How many of a run's rows are called violations. */
static struct tan_merit count_alarms(const struct lane_step *steps, size_t count,
				     struct tan_run run)
{
	const tan_lane_bits lane = { 0, 1, 2, 3 };
	struct tan_merit alarms = { .smoothed = 0.5 * run.count };
	tan_lanes leaning = { 0 };
	tan_lane_bits raised = { 0 };

	for (size_t i = 0; i < run.count; i += TAN_LANES) {
		tan_lane_bits real = lane < (int32_t)(run.count - i);
		tan_lanes log_odds =
			(tan_lanes)(real & (tan_lane_bits)log_odds_at(steps, count, run.start + i));
		tan_lanes size = (tan_lanes)((tan_lane_bits)log_odds & INT32_MAX);

		raised -= log_odds > 0;
		leaning += log_odds / (size + SMOOTHING);
	}
	for (int i = 0; i < TAN_LANES; i++) {
		alarms.accuracy += raised[i];
		alarms.smoothed += 0.5 * leaning[i];
	}
	return alarms;
}

struct tan_merit tan_members__assess(const struct tan_members *members)
{
	const struct tan_layout *layout = members->layout;
	struct tan_merit alarms[TAN_STATES] = { 0 }, merit = { 0.5, 0.5 };
	struct lane_step steps[TAN_MAX_METRICS];

	for (unsigned int fold = 0; fold < layout->folds; fold++) {
		prepare_steps(members, fold, steps);
		for (int state = 0; state < TAN_STATES; state++) {
			struct tan_merit run =
				count_alarms(steps, members->count, layout->runs[fold][state]);

			alarms[state].accuracy += run.accuracy;
			alarms[state].smoothed += run.smoothed;
		}
	}
	for (int state = 0; state < TAN_STATES; state++) {
		double rows = (state == TAN_VIOLATING ? 2.0 : -2.0) * layout->support[state];

		merit.accuracy += alarms[state].accuracy / rows;
		merit.smoothed += alarms[state].smoothed / rows;
	}
	return merit;
}
