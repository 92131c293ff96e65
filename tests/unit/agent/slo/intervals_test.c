#include <criterion/criterion.h>
#include <math.h>

#include "agent/slo/measure/intervals.h"

static enum slo_state judge_ramp(double percentile, double threshold, double *value)
{
	struct responses responses = { 0 };

	for (int ms = 1; ms <= 20; ms++)
		responses__add(&responses, &(struct request){ .ms = ms, .weight = 1 }, threshold);
	return responses__judge(&responses, percentile, threshold, value);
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

Test(slo_latency, no_requests_is_unknown_and_a_quick_failure_violates)
{
	struct responses responses = { 0 };
	double value;

	cr_expect_eq(responses__judge(&responses, 0, 100, &value), SLO_UNKNOWN);
	cr_expect(isnan(value));
	responses__add(&responses, &(struct request){ .ms = 1, .weight = 1, .failed = true }, 100);
	cr_expect_eq(responses__judge(&responses, 0, 100, &value), SLO_VIOLATING);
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

Test(slo_intervals, a_buffered_line_counts_in_its_own_interval)
{
	static const struct objective objective = { .interval = 5, .delay = 2, .threshold_ms = 9 };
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
