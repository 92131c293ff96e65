/* Whether memory, or something that is counted, runs out soon enough to be worth a finding. */
#pragma once

#include "agent/core/forecast.h"

/* Of the limit: from here growth is followed, and from here it is a finding. */
#define TREND_FOLLOWED_FROM 0.1
#define TREND_NAMED_FROM 0.65

/* All zero has seen nothing. */
struct trend {
	struct forecast *forecast; /* only once it is followed */
	double added_at, added;
	bool is_foreseen; /* by the latest reading */
	bool holds;
	double holds_until;
	struct growth growth; /* while it holds */
};

/*
 * `own` is the part of `used` whose growth counts. Call it for each new reading, and in each sample
 * while it holds. Returns whether it does.
 */
bool trend__update(struct trend *trend, double now, double own, double used, double limit);

/* Also makes it start anew. */
void trend__release(struct trend *trend);
