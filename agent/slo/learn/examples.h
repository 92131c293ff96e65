/* The latest intervals of each state, kept apart so that good days do not push out bad minutes. */
#pragma once

#include "agent/slo/learn/metrics.h"
#include "model/learn/dataset.h"

#define EXAMPLES_KEPT 192
#define EXAMPLES_NEEDED 30

/* All zero is empty. */
struct examples {
	size_t seen[SLO_KNOWN_STATES], held[SLO_KNOWN_STATES];
	size_t limit; /* optional: keep fewer of each state */
	struct metrics *rows[SLO_KNOWN_STATES][EXAMPLES_KEPT]; /* the newest first */
};

/* Without memory it is left out. */
void examples__add(struct examples *examples, enum slo_state state, const struct metrics *metrics);

/* Take back the one with these host metrics, if it is still held. */
void examples__retract(struct examples *examples, enum slo_state state,
		       const struct metrics *metrics);

/* `to` must be empty. */
void examples__copy(struct examples *to, const struct examples *from);
void examples__release(struct examples *examples);

size_t examples__count(const struct examples *examples, enum slo_state state);

/* Age 0 is the newest. */
const struct metrics *examples__at(const struct examples *examples, enum slo_state state,
				   size_t age);

/* Whether there are enough of each state to learn from. */
bool examples__suffice(const struct examples *examples);

/*
 * The newest `limit` of each state, with the first `metric_count` metrics. The states are merged in
 * proportion, so each contiguous fold holds one stretch of time from either.
 */
struct dataset *examples__dataset(const struct examples *examples, size_t limit,
				  size_t metric_count);
