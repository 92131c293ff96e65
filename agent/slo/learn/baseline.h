/* What each host metric looks like while the service is compliant. */
#pragma once

#include "agent/slo/learn/examples.h"

struct range {
	float usual, high; /* the median and the 90th percentile; NaN if it was never measured */
};

struct baseline {
	struct range of[HOST_METRIC_COUNT];
};

/* Reorders `values`, of which some may be missing. */
struct range range_of(float *values, size_t count);

/* Whether a value is far enough above the usual to be a reason for slowness. */
bool range__is_raised(const struct range *range, int metric, double value);
bool range__is_lowered(const struct range *range, int metric, double value);

/* From 0 within the range to 1 at four times its top. */
double range__excess(const struct range *range, int metric, double value);

void baseline__compute(struct baseline *baseline, const struct examples *examples);

struct strain {
	unsigned int leading; /* a bit for each resource that no other is far more strained than */
	int unusual; /* the pressure that is furthest out of range, if that is far; or -1 */
};

/* A hog of one resource raises others a little, which predicts well and explains badly. */
struct strain baseline__strain(const struct baseline *baseline, const float *metrics);
