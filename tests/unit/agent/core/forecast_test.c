#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "agent/core/forecast.h"
#include "util/array.h"

#define DAY 86400.0
#define LIMIT 8e12

/* The share of the limit that is used once a share `x` of the run has passed. */
typedef double (*curve)(double x);

static const double lengths[] = { 9, 40, 600, 7200, DAY, 6 * DAY };

struct outcome {
	double first, last;  /* shares of the run at which there was a forecast, or NaN */
	double seconds_left; /* at the end, or NaN */
};

static struct outcome run(curve used, double seconds, double until)
{
	struct outcome outcome = { NAN, NAN, NAN };
	double interval = fmax(1, floor(seconds / 5000));
	struct forecast forecast = { 0 };
	struct growth growth;

	srand48(1);
	for (int i = 0; i * interval <= until * seconds + 1e-6; i++) {
		double x = i * interval / seconds;

		forecast__add(&forecast, 1e6 + i * interval + drand48() / 100, used(x) * LIMIT);
		outcome.seconds_left = NAN;
		if (forecast__growth(&forecast, LIMIT, &growth))
			outcome =
				(struct outcome){ fmin(outcome.first, x), x, growth.seconds_left };
	}
	return outcome;
}

static void check_forecast(curve used, double shortest)
{
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		double seconds = lengths[i];

		if (seconds >= shortest)
			cr_expect_float_eq(run(used, seconds, 2.0 / 3).seconds_left, seconds / 3,
					   seconds / 12, "over %.0f s", seconds);
	}
}

#define check_none_after(used, share) check_last(#used, used, share)

static void check_last(const char *name, curve used, double share)
{
	for (size_t i = 2; i < ARRAY_SIZE(lengths); i++) {
		double last = run(used, lengths[i], 1).last;

		cr_expect(!(last > share), "%s at %.3f of %.0f s", name, last, lengths[i]);
	}
}

static double steady(double x)
{
	return x;
}

static double last_percent(double x)
{
	return 0.99 + x / 100;
}

static double noisy(double x)
{
	return 0.2 + 0.8 * x + 0.02 * (drand48() - 0.5);
}

static double stairs(double x)
{
	return floor(x * 40) / 40;
}

static double after_a_start(double x)
{
	return fmin(x * 20, 0.4) + 0.6 * x;
}

static double under_a_sawtooth(double x)
{
	return 0.8 * x + 0.2 * fmod(x * 100, 1);
}

Test(forecast, steady_growth_is_within_a_quarter_when_a_third_is_left)
{
	check_forecast(steady, 0);
	check_forecast(last_percent, 0);
	check_forecast(noisy, 0);
	check_forecast(after_a_start, 0);
	check_forecast(stairs, 40);
	check_forecast(under_a_sawtooth, 600);
}

static double runaway(double x)
{
	return x < 0.99 ? 0.5 * x : 0.495 + (x - 0.99) * 50.5;
}

Test(forecast, growth_that_speeds_up_is_taken_at_its_new_rate)
{
	cr_assert_float_eq(run(runaway, 3000, 0.99 + 0.02 / 3).seconds_left, 10, 2.5);
}

static double sawtooth(double x)
{
	return 0.2 + 0.7 * fmod(x * 10, 1);
}

static double uneven_teeth(double x)
{
	return 0.1 + (0.7 + 0.03 * sin(floor(x * 10))) * fmod(x * 10, 1);
}

static double nightly_job(double x)
{
	double phase = fmod(x * 10, 1) * 20;

	return 0.3 + (phase < 1 ? 0.5 * phase : 0);
}

static double daily_load(double x)
{
	return 0.55 - 0.35 * cos(x * 10 * M_PI);
}

Test(forecast, what_has_come_down_before_gives_none)
{
	check_none_after(sawtooth, 0.1);
	check_none_after(uneven_teeth, 0.1);
	/* The first rise ends at 0.1, and a long step shows that late. */
	check_none_after(daily_load, 0.12);
	check_none_after(nightly_job, 0.31);
}

static double warming(double x)
{
	return 0.85 * (1 - exp(-8 * x));
}

static double capped(double x)
{
	return fmin(2 * x, 0.8);
}

static double one_jump(double x)
{
	return x < 0.5 ? 0.1 : 0.9;
}

Test(forecast, what_levels_off_gives_none)
{
	check_none_after(warming, 0.1);
	check_none_after(capped, 0.44);
	check_none_after(one_jump, -1);
}

static double fills_twice(double x)
{
	return fmod(x * 2, 1.001);
}

Test(forecast, having_been_full_is_no_excuse)
{
	cr_assert_float_eq(run(fills_twice, 1200, 5.0 / 6).seconds_left, 200, 50);
}

Test(forecast, needs_four_readings_and_skips_missing_ones)
{
	struct forecast forecast = { 0 };
	struct growth growth;

	for (int second = 0; second < 4; second++) {
		cr_assert_not(forecast__growth(&forecast, 100, &growth));
		forecast__add(&forecast, second, 50 + 10 * second);
		forecast__add(&forecast, second + 0.5, NAN);
	}
	cr_assert(forecast__growth(&forecast, 100, &growth));
	cr_assert_float_eq(growth.per_second, 10, 1e-3);
	cr_assert_float_eq(growth.seconds_left, 2, 1e-3);
	cr_assert_not(forecast__growth(&forecast, NAN, &growth));
	cr_assert_not(forecast__growth(&forecast, INFINITY, &growth));
}
