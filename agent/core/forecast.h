/*
 * When a quantity that grows will reach its limit. It serves growth of seconds and of days alike,
 * in 2.4 KB, and reads no clock of its own.
 */
#pragma once

#include <stdbool.h>

/* Each tier's steps are four times as long as those of the one before: from 1 s to 18 h. */
#define FORECAST_TIERS 9
#define FORECAST_STEPS 16

struct forecast_step {
	float low, high;
	float low_at, high_at; /* in seconds from when the tier's newest step began */
};

struct forecast_tier {
	double opened; /* when the newest step began */
	int count;
	struct forecast_step steps[FORECAST_STEPS]; /* the newest first */
};

/* All zero has seen nothing. Zero it again when its past no longer counts, as after a restart. */
struct forecast {
	double origin; /* the first value; the steps are relative to it */
	double time, latest, lowest;
	struct forecast_tier tiers[FORECAST_TIERS];
};

struct growth {
	double per_second;
	double seconds; /* for which it has been steady; at least half of `seconds_left` */
	double seconds_left;
};

/* `now` is in seconds, and must not step: use the sum of the samples' `elapsed`. NaN is skipped. */
void forecast__add(struct forecast *forecast, double now, double value);

/*
 * Whether the quantity is on its way to `limit`. It is if all of these hold:
 *  - Its lows have followed a rising line for at least four readings and 3 s, and still do.
 *  - That line has covered a third of the way. What levels off bends before then.
 *  - It is clearly past any peak from which it came down before, as a log does that is rotated.
 *
 * The first tooth of a sawtooth looks like any growth, and so does a flicker just under the limit.
 * So the caller decides how much growth, and how near the limit, is worth a finding.
 */
bool forecast__growth(const struct forecast *forecast, double limit, struct growth *growth);
