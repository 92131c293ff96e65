#include <criterion/criterion.h>
#include <math.h>

#include "agent/core/collect/collector.h"

static void extend(struct trailing *trailing, float *features, float busy)
{
	for (int feature = 0; feature < FEATURE_COUNT; feature++)
		features[feature] = NAN;
	features[FEATURE_cpu_busy] = busy;
	trailing__extend(trailing, features);
}

Test(features, trailing_window_covers_four_samples_and_skips_gaps)
{
	static const float values[] = { 100, 2, NAN, 4, 9 };
	struct trailing trailing = { 0 };
	float features[FEATURE_COUNT];

	for (int i = 0; i < 5; i++)
		extend(&trailing, features, values[i]);
	cr_assert_float_eq(features[FEATURE_MEAN(FEATURE_cpu_busy)], 5, 1e-6);
	cr_assert_float_eq(features[FEATURE_VARIANCE(FEATURE_cpu_busy)], 26.0 / 3, 1e-5);
	cr_assert(isnan(features[FEATURE_MEAN(FEATURE_cpu_steal)]));
}

Test(features, a_large_steady_value_has_no_variance)
{
	struct trailing trailing = { 0 };
	float features[FEATURE_COUNT];

	for (int i = 0; i < 6; i++)
		extend(&trailing, features, 3.1e12F);
	cr_assert_eq(features[FEATURE_VARIANCE(FEATURE_cpu_busy)], 0);
}

Test(features, values_read_as_an_operator_says_them)
{
	cr_assert_str_eq(WITH_UNIT(0.412, "share"), "41%");
	cr_assert_str_eq(WITH_UNIT(6.5e-7, "share"), "0%");
	cr_assert_str_eq(WITH_UNIT(1500, "ms"), "1.5 s");
	cr_assert_str_eq(WITH_UNIT(1.2e6, "B/s"), "1.2 MB/s");
	cr_assert_str_eq(WITH_UNIT(NAN, "ms"), "-");
}

Test(histogram, upper_edges_are_inclusive)
{
	cr_assert_eq(histogram_bucket(0), 0);
	for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS - 1; bucket++) {
		cr_assert_eq(histogram_bucket((1000ULL << bucket) - 1), bucket);
		cr_assert_eq(histogram_bucket(1000ULL << bucket), bucket);
		cr_assert_eq(histogram_bucket((1000ULL << bucket) + 1), bucket + 1);
	}
	cr_assert_eq(histogram_bucket(1ULL << 31), 22);
	cr_assert_eq(histogram_bucket(1ULL << 63), HISTOGRAM_BUCKETS - 1);
}

Test(histogram, quantiles_are_interpolated_and_missing_when_empty)
{
	uint64_t buckets[HISTOGRAM_BUCKETS] = { 0 };

	cr_assert(isnan(histogram_quantile(buckets, 0.99)));
	buckets[3] = 50;
	buckets[11] = 50;
	cr_assert_float_eq(histogram_quantile(buckets, 0.75), 1.536, 1e-9);
}

Test(counters, one_that_steps_back_counts_as_still)
{
	cr_assert_eq(counter_delta(7, 9), 0);
	cr_assert_eq(counter_delta(9, 7), 2);
}
