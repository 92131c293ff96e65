/* How well something has predicted the states, on intervals that it had not learned from. */
#pragma once

#include <math.h>

#include "agent/slo/learn/metrics.h"

/* Fewer of either state say too little. */
#define SCORE_NEEDED 10

/* All zero is empty. */
struct score {
	double seen[SLO_KNOWN_STATES], right[SLO_KNOWN_STATES];
};

/* What came before in this state counts `keep` times as much from now on. */
static inline void score__add(struct score *score, enum slo_state state, double credit, double keep)
{
	score->seen[state] = score->seen[state] * keep + 1;
	score->right[state] = score->right[state] * keep + credit;
}

static inline bool is_right(double probability, enum slo_state state)
{
	return (probability > 0.5) == (state == SLO_VIOLATING);
}

static inline double score__recall(const struct score *score, enum slo_state state)
{
	return score->right[state] / score->seen[state];
}

/* NaN until both states have occurred. */
static inline double score__balanced(const struct score *score)
{
	return (score__recall(score, SLO_COMPLIANT) + score__recall(score, SLO_VIOLATING)) / 2;
}

/* Whether its balanced accuracy is two standard errors above a coin's. */
static inline bool score__beats_chance(const struct score *score)
{
	return score__balanced(score) - 0.5 >
	       0.5 * sqrt(1 / score->seen[SLO_COMPLIANT] + 1 / score->seen[SLO_VIOLATING]);
}

static inline bool score__is_settled(const struct score *score)
{
	return score->seen[SLO_COMPLIANT] >= SCORE_NEEDED &&
	       score->seen[SLO_VIOLATING] >= SCORE_NEEDED;
}
