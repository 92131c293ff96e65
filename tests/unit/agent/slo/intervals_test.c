#include <criterion/criterion.h>
#include <math.h>

#include "agent/slo/measure/intervals.h"

static enum slo_state judge_ramp(double percentile, double threshold, double *value)
{
	struct responses responses = { 0 };

	for (int ms = 1; ms <= 20; ms++)
		responses__add(&responses, &(struct request){ .ms = ms, .weight = 1 }, threshold);
	return responses__judge(&responses, &(struct limits){ percentile, threshold, 0, 0 }, value);
}

Test(slo_latency, the_state_is_exact_at_the_threshold)
{
	double value;

	cr_expect_eq(judge_ramp(0, 10.5, &value), SLO_COMPLIANT);
	cr_expect_float_eq(value, 10.5, 1e-9);
	cr_expect_eq(judge_ramp(0, 10.49, &value), SLO_VIOLATING);
	cr_expect_eq(judge_ramp(95, 19, &value), SLO_COMPLIANT);
	cr_expect(value <= 19 && value > 18.8);
	cr_expect_eq(judge_ramp(95, 18.999, &value), SLO_VIOLATING);
	cr_expect(value > 18.999 && value < 19.2);
	cr_expect_eq(judge_ramp(100, 19.5, &value), SLO_VIOLATING);
}

static enum slo_state judge_errors(const struct limits *limits, int failed, int good)
{
	struct responses responses = { 0 };

	for (int i = 0; i < failed + good; i++)
		responses__add(
			&responses,
			&(struct request){ .ms = isnan(limits->threshold_ms) ? NAN : 1,
					   .weight = 1,
					   .answer = i < failed ? ANSWER_FAILED : ANSWER_GOOD },
			limits->threshold_ms);
	return responses__judge(&responses, limits, &(double){ 0 });
}

Test(slo_latency, no_requests_is_unknown_and_errors_violate_above_their_limit)
{
	static const struct limits none = { .threshold_ms = 100 },
				   exact = { .threshold_ms = NAN, .error_rate = 0.01 };
	static const struct limits lenient = { .threshold_ms = 100,
					       .error_rate = 0.05,
					       .few_errors = 4 };

	cr_expect_eq(judge_errors(&none, 0, 0), SLO_UNKNOWN);
	cr_expect_eq(judge_errors(&none, 1, 999), SLO_VIOLATING);
	cr_expect_eq(judge_errors(&exact, 0, 0), SLO_UNKNOWN);
	cr_expect_eq(judge_errors(&exact, 1, 99), SLO_COMPLIANT);
	cr_expect_eq(judge_errors(&exact, 1, 98), SLO_VIOLATING);
	cr_expect_eq(judge_errors(&lenient, 4, 6), SLO_COMPLIANT);
	cr_expect_eq(judge_errors(&lenient, 5, 50), SLO_VIOLATING);
	cr_expect_eq(judge_errors(&lenient, 50, 950), SLO_COMPLIANT);
	cr_expect_eq(judge_errors(&lenient, 2, 0), SLO_VIOLATING);
}

static const struct interval *sample_at(struct interval_queue *queue, int time)
{
	static struct record record;

	record.sample.time = time;
	record.sample.elapsed = 1;
	record.sample.features[FEATURE_runq_waiters] = time % 5;
	interval_queue__add_sample(queue, &record);
	return interval_queue__take(queue);
}

static void request_at(struct interval_queue *queue, double time, double ms)
{
	interval_queue__add_request(queue,
				    &(struct request){ .time = time, .ms = ms, .weight = 1 });
}

/* The ends of the intervals that were amended, as digits past second 100. */
static long amended_ends(struct interval_queue *queue)
{
	const struct interval *interval;
	long digits = 0;

	while ((interval = interval_queue__take_amended(queue)))
		digits = 10 * digits + lround(interval->end) - 100;
	return digits;
}

Test(slo_intervals, a_late_line_counts_for_the_time_when_it_waited)
{
	static const struct objective objective = { .interval = 1, .limits.threshold_ms = 500 };
	struct interval_queue queue;

	cr_assert_eq(interval_queue__init(&queue, &objective), 0);
	for (int time = 101; time <= 109; time++)
		sample_at(&queue, time);
	request_at(&queue, 109.2, 600);
	cr_expect_eq(amended_ends(&queue), 0, "it was not yet overdue at 109");
	request_at(&queue, 109.2, 3500);
	cr_expect_eq(amended_ends(&queue), 789);
	request_at(&queue, 103.5, 1);
	request_at(&queue, 105.5, 1200);
	request_at(&queue, 99, 1);
	cr_expect_eq(amended_ends(&queue), 456);
	cr_expect_eq(queue.late, 3);
	cr_expect_eq(responses__answered(&sample_at(&queue, 110)->responses), 2);
	for (int time = 111; time <= 300; time++)
		sample_at(&queue, time);
	request_at(&queue, 300.5, 1e6);
	for (int i = 0; i < INTERVALS_AMENDABLE; i++)
		cr_assert_eq(interval_queue__take_amended(&queue)->end,
			     301 - INTERVALS_AMENDABLE + i);
	cr_expect_null(interval_queue__take_amended(&queue));
	interval_queue__release(&queue);
}

Test(slo_intervals, a_buffered_line_counts_in_its_own_interval)
{
	static const struct objective objective = { .interval = 5,
						    .delay = 2,
						    .limits.threshold_ms = 9 };
	const struct interval *interval;
	struct interval_queue queue;
	struct metrics metrics;

	cr_assert_eq(interval_queue__init(&queue, &objective), 0);
	for (int time = 101; time <= 106; time++)
		cr_assert_null(sample_at(&queue, time));
	request_at(&queue, 103, 7);
	request_at(&queue, 105.5, 20);
	request_at(&queue, NAN, 30);
	request_at(&queue, 50, 1000);
	interval = sample_at(&queue, 107);
	cr_assert(interval && interval->end == 105 && interval->responses.sum_ms == 7);
	cr_expect_eq(queue.late, 1);
	moments__summarise(&interval->moments, &metrics);
	cr_expect_float_eq(metrics.of[FEATURE_runq_waiters], 2, 1e-6);
	cr_expect_float_eq(metrics.of[METRIC_VARIANCE(FEATURE_runq_waiters)], 2, 1e-6);
	for (int time = 108; time < 112; time++)
		cr_assert_null(sample_at(&queue, time));
	cr_expect_eq(sample_at(&queue, 112)->responses.sum_ms, 50);
	interval_queue__release(&queue);
}
