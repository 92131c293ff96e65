#include "agent/core/forecast.h"

#include <math.h>
#include <string.h>

#define FIRST_STEP_SECONDS 0.9 /* so that each sample of 1 s is a step, whatever its jitter */
#define TIER_RATIO 4
#define FEWEST_STEPS 4
/* A line is extended by at most this many times its length. */
#define REACH 2
/* The slopes of its halves differ by at most this ratio. */
#define BEND 1.25
/* As shares of its rise: how far a low may be from it, and the present value below it. */
#define SCATTER 0.15
#define LAG 0.03
/* An earlier peak is passed once this share of the room above it is gone. */
#define PAST_PEAK 0.25
/* From this share of the limit, a peak is an earlier outage and no sign of health. */
#define FULL 0.99
/* One peak is remembered for this many times as long as the growth takes in all. */
#define PEAK_MEMORY 10
/* So many are a habit, however long ago they were. */
#define HABIT_PEAKS 2

struct line {
	double time, value, slope;
};

static void add_to_tier(struct forecast_tier *tier, double step_seconds, double now, float value)
{
	struct forecast_step *newest = tier->steps;
	float age = now - tier->opened;

	if (!tier->count || age >= step_seconds) {
		for (int i = 0; i < tier->count; i++) {
			tier->steps[i].low_at -= age;
			tier->steps[i].high_at -= age;
		}
		memmove(newest + 1, newest, (FORECAST_STEPS - 1) * sizeof(*newest));
		*newest = (struct forecast_step){ .low = value, .high = value };
		tier->count += tier->count < FORECAST_STEPS;
		tier->opened = now;
	} else if (value < newest->low) {
		newest->low_at = age;
		newest->low = value;
	} else if (value > newest->high) {
		newest->high_at = age;
		newest->high = value;
	}
}

void forecast__add(struct forecast *forecast, double now, double value)
{
	double step_seconds = FIRST_STEP_SECONDS;

	if (!isfinite(value))
		return;
	if (!forecast->tiers->count)
		forecast->origin = value;
	forecast->time = now;
	forecast->latest = value - forecast->origin;
	forecast->lowest = fmin(forecast->lowest, forecast->latest);
	for (int i = 0; i < FORECAST_TIERS; i++) {
		add_to_tier(&forecast->tiers[i], step_seconds, now, forecast->latest);
		step_seconds *= TIER_RATIO;
	}
}

/* By least squares, through the lows. */
static struct line fit(const struct forecast_step *steps, int count)
{
	struct line line = { 0 };
	double squares = 0;

	for (int i = 0; i < count; i++) {
		line.time += (double)steps[i].low_at / count;
		line.value += (double)steps[i].low / count;
	}
	for (int i = 0; i < count; i++) {
		line.slope += (steps[i].low_at - line.time) * (steps[i].low - line.value);
		squares += (steps[i].low_at - line.time) * (steps[i].low_at - line.time);
	}
	line.slope /= squares;
	return line;
}

static double value_at(const struct line *line, double time)
{
	return line->value + line->slope * (time - line->time);
}

/* How far the lows stray from their own line. */
static double scatter_of(const struct forecast_step *steps, int count)
{
	struct line line = fit(steps, count);
	double scatter = 0;

	for (int i = 0; i < count; i++)
		scatter = fmax(scatter, fabs(steps[i].low - value_at(&line, steps[i].low_at)));
	return scatter;
}

/* The slope of the steps if they are on a rising line that still goes on, or else 0. */
static double steady_slope(const struct forecast_step *steps, int count, double now, double latest)
{
	int half = (count + 1) / 2;
	struct line line = fit(steps, count);
	double late = fit(steps, half).slope, early = fit(steps + count - half, half).slope;
	double rise = line.slope * (steps->low_at - steps[count - 1].low_at), noise;

	if (!(rise > 0 && late * BEND >= early && early * BEND >= late) ||
	    scatter_of(steps, count) > SCATTER * rise)
		return 0;
	/* Of the older part, since a bend at the end must not pass for noise. */
	noise = fmin(scatter_of(steps + count - half - 1, half + 1), LAG * rise);
	return value_at(&line, now) - latest <= 2 * noise + LAG * rise ? line.slope : 0;
}

/* How often a tier saw it come back from about `top` before the growth began. */
static int count_peaks(const struct forecast *forecast, const struct forecast_tier *tier,
		       double top, double limit, const struct growth *growth)
{
	double began = forecast->time - tier->opened - growth->seconds;
	double lately = began - PEAK_MEMORY * (growth->seconds + growth->seconds_left);
	double halfway = top - growth->per_second * growth->seconds / 2;
	double full = FULL * (limit + forecast->origin) - forecast->origin;
	int peaks = 0;

	for (int i = 1; i < tier->count; i++) {
		const struct forecast_step *step = &tier->steps[i];

		if (step->high_at > began || step->high < halfway || step->high >= full ||
		    top > step->high + PAST_PEAK * (limit - step->high))
			continue;
		/* On the way to a higher peak, or down from one. */
		if ((step[-1].high > step->high && step[-1].high_at <= began) ||
		    (i + 1 < tier->count && step[1].high >= full))
			continue;
		peaks += step->high_at >= lately ? HABIT_PEAKS : step->low < halfway;
	}
	return peaks;
}

static bool has_peaked(const struct forecast *forecast, double top, double limit,
		       const struct growth *growth)
{
	for (int i = 0; i < FORECAST_TIERS; i++)
		if (count_peaks(forecast, &forecast->tiers[i], top, limit, growth) >= HABIT_PEAKS)
			return true;
	return false;
}

/* The longest steady growth that one tier shows. */
static bool growth_in(const struct forecast *forecast, const struct forecast_tier *tier,
		      double limit, struct growth *growth)
{
	/* A long step that has just begun has not met its low yet. */
	int first = tier != forecast->tiers;
	const struct forecast_step *steps = tier->steps + first;
	double now = forecast->time - tier->opened;
	/* Where it swings, the peaks get there first. */
	double top = fmax(tier->steps->high, steps->high), room = fmax(limit - top, 0);

	for (int count = tier->count - first; count >= FEWEST_STEPS; count--) {
		if (REACH * (top - steps[count - 1].low) < room)
			continue;
		growth->per_second = steady_slope(steps, count, now, forecast->latest);
		growth->seconds = now - steps[count - 1].low_at;
		growth->seconds_left = room / growth->per_second;
		if (growth->seconds_left <= REACH * growth->seconds)
			return !has_peaked(forecast, top, limit, growth);
	}
	return false;
}

bool forecast__growth(const struct forecast *forecast, double limit, struct growth *growth)
{
	struct growth each;
	bool found = false;

	limit -= forecast->origin;
	if (!(REACH * (forecast->latest - forecast->lowest) >= limit - forecast->latest))
		return false;
	/* The longest view is the surest, unless the growth has sped up since. */
	for (int i = FORECAST_TIERS; i-- > 0;) {
		if (growth_in(forecast, &forecast->tiers[i], limit, &each) &&
		    (!found || each.per_second > BEND * growth->per_second)) {
			*growth = each;
			found = true;
		}
	}
	return found;
}
