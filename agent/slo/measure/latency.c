#include "agent/slo/measure/latency.h"

#include <math.h>

#define SHORTEST_MS 0.001
#define GROWTH 1.02
/* Keeps 0.1 s * 1000 from being over 100 ms, and 95% of 20 from being over 19. */
#define ROUNDING (1 + 1e-9)

void latency__add(struct latency *latency, const struct request *request, double threshold_ms)
{
	double bucket = log(fmax(request->ms, SHORTEST_MS) / SHORTEST_MS) / log(GROWTH);

	latency->buckets[(int)fmin(round(bucket), LATENCY_BUCKETS - 1)] += request->weight;
	latency->count += request->weight;
	latency->sum_ms += request->weight * request->ms;
	if (request->ms > threshold_ms * ROUNDING)
		latency->slow += request->weight;
	if (request->failed)
		latency->failures += request->weight;
}

static double value_at_rank(const struct latency *latency, double rank)
{
	double below = 0;
	int found = 0;

	for (int bucket = 0; bucket < LATENCY_BUCKETS && below < rank; bucket++) {
		below += latency->buckets[bucket];
		if (latency->buckets[bucket])
			found = bucket;
	}
	return found ? SHORTEST_MS * pow(GROWTH, found) : 0;
}

enum slo_state latency__judge(const struct latency *latency, double percentile, double threshold_ms,
			      double *value_ms)
{
	double rank = latency->count * percentile / 100 / ROUNDING;
	bool slow;

	*value_ms = NAN;
	if (!latency->count)
		return SLO_UNKNOWN;
	if (percentile) {
		slow = latency->count - latency->slow < rank;
		*value_ms = value_at_rank(latency, rank);
		*value_ms = slow ? fmax(*value_ms, threshold_ms * 1.001)
				 : fmin(*value_ms, threshold_ms);
	} else {
		*value_ms = latency->sum_ms / latency->count;
		slow = *value_ms > threshold_ms * ROUNDING;
	}
	return slow || latency->failures ? SLO_VIOLATING : SLO_COMPLIANT;
}
