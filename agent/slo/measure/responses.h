/* The response times of one interval, in constant space. */
#pragma once

#include "agent/slo/learn/metrics.h"

/* Each is 2% wider than the last, from a microsecond to over an hour. */
#define RESPONSE_BUCKETS 1152

struct request {
	double time; /* when it ended; NaN for "now" */
	double ms;
	double weight; /* how many requests it stands for */
	bool failed;
};

/* All zero is empty. */
struct responses {
	double count, failures, slow, sum_ms;
	float buckets[RESPONSE_BUCKETS];
};

void responses__add(struct responses *responses, const struct request *request,
		    double threshold_ms);

/*
 * The state is exact. So is the mean (`percentile` 0); a percentile, by nearest rank, is within 1%
 * and on the right side of the threshold.
 */
enum slo_state responses__judge(const struct responses *responses, double percentile,
				double threshold_ms, double *value_ms);
