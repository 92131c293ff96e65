#include "agent/slo/learn/baseline.h"

#include <math.h>
#include <stdlib.h>

#include "util/array.h"

#define MATERIAL_RISE 1.15
/* Strain is counted in doublings over the top of the compliant range. */
#define FULL_STRAIN 4.0
#define UNUSUAL_STRAIN 1.5
#define LEADING_MARGIN 1.0

static int compare_floats(const void *a, const void *b)
{
	return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

struct range range_of(float *values, size_t count)
{
	size_t known = 0;

	for (size_t i = 0; i < count; i++)
		if (!isnan(values[i]))
			values[known++] = values[i];
	if (!known)
		return (struct range){ NAN, NAN };
	qsort(values, known, sizeof(*values), compare_floats);
	return (struct range){ values[known / 2], values[known * 9 / 10] };
}

bool range__is_raised(const struct range *range, int metric, double value)
{
	/* Throughput and variances wander more than pressures, so they must leave their range. */
	return metric_rise(metric, value, metric_is_pressure(metric) ? range->usual : range->high) >
	       MATERIAL_RISE;
}

bool range__is_lowered(const struct range *range, int metric, double value)
{
	return metric_rise(metric, value, range->usual) < 1 / MATERIAL_RISE;
}

double range__excess(const struct range *range, int metric, double value)
{
	return fmin(fmax(log2(metric_rise(metric, value, range->high)) / 2, 0), 1);
}

void baseline__compute(struct baseline *baseline, const struct examples *examples)
{
	size_t count = examples__count(examples, SLO_COMPLIANT);
	float values[EXAMPLES_KEPT];

	for (int metric = 0; metric < HOST_METRIC_COUNT; metric++) {
		for (size_t age = 0; age < count; age++)
			values[age] = examples__at(examples, SLO_COMPLIANT, age)->of[metric];
		baseline->of[metric] = range_of(values, count);
	}
}

/* Without reclaim, stalls on pages mean that the disk is slow, not that memory is short. */
static bool is_reclaiming(const struct baseline *baseline, const float *metrics)
{
	static const int signs[] = { FEATURE_reclaim_time, FEATURE_swap_out,
				     FEATURE_cache_evictions };

	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (range__is_raised(&baseline->of[signs[i]], signs[i], metrics[signs[i]]))
			return true;
	return false;
}

struct strain baseline__strain(const struct baseline *baseline, const float *metrics)
{
	double strains[SUBSYSTEM_COUNT] = { 0 }, most = 0;
	struct strain strain = { .unusual = -1 };
	int worst[SUBSYSTEM_COUNT] = { 0 };

	for (int metric = 0; metric < MEASURED_FEATURE_COUNT; metric++) {
		enum subsystem resource = metric_subsystem(metric);
		double doublings;

		if (!metric_is_pressure(metric))
			continue;
		doublings = log2(metric_rise(metric, metrics[metric], baseline->of[metric].high));
		if (doublings > strains[resource]) {
			strains[resource] = fmin(doublings, FULL_STRAIN);
			worst[resource] = metric;
		}
	}
	/* Paging loads the disk, and not the other way round. */
	if (strains[SUBSYSTEM_memory] >= UNUSUAL_STRAIN && is_reclaiming(baseline, metrics))
		strains[SUBSYSTEM_disk] = 0;
	for (int resource = 0; resource < SUBSYSTEM_COUNT; resource++) {
		if (strains[resource] > most && strains[resource] >= UNUSUAL_STRAIN)
			strain.unusual = worst[resource];
		most = fmax(most, strains[resource]);
	}
	for (int resource = 0; resource < SUBSYSTEM_COUNT; resource++)
		if (strain.unusual < 0 || strains[resource] + LEADING_MARGIN >= most)
			strain.leading |= 1U << resource;
	return strain;
}
