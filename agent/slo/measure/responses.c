#include "agent/slo/measure/responses.h"

#include <math.h>

#define SHORTEST_MS 0.001
#define GROWTH 1.02
/* Keeps 0.1 s * 1000 from being over 100 ms, and 95% of 20 from being over 19. */
#define ROUNDING (1 + 1e-9)

void responses__add(struct responses *responses, const struct request *request, double threshold_ms)
{
	double bucket = log(fmax(request->ms, SHORTEST_MS) / SHORTEST_MS) / log(GROWTH);

	responses->buckets[(int)fmin(round(bucket), RESPONSE_BUCKETS - 1)] += request->weight;
	responses->count += request->weight;
	responses->sum_ms += request->weight * request->ms;
	if (request->ms > threshold_ms * ROUNDING)
		responses->slow += request->weight;
	if (request->failed)
		responses->failures += request->weight;
}

static double value_at_rank(const struct responses *responses, double rank)
{
	double below = 0;
	int found = 0;

	for (int bucket = 0; bucket < RESPONSE_BUCKETS && below < rank; bucket++) {
		below += responses->buckets[bucket];
		if (responses->buckets[bucket])
			found = bucket;
	}
	return found ? SHORTEST_MS * pow(GROWTH, found) : 0;
}

enum slo_state responses__judge(const struct responses *responses, double percentile,
				double threshold_ms, double *value_ms)
{
	double rank = responses->count * percentile / 100 / ROUNDING;
	bool slow;

	*value_ms = NAN;
	if (!responses->count)
		return SLO_UNKNOWN;
	if (percentile) {
		slow = responses->count - responses->slow < rank;
		*value_ms = value_at_rank(responses, rank);
		*value_ms = slow ? fmax(*value_ms, threshold_ms * 1.001)
				 : fmin(*value_ms, threshold_ms);
	} else {
		*value_ms = responses->sum_ms / responses->count;
		slow = *value_ms > threshold_ms * ROUNDING;
	}
	return slow || responses->failures ? SLO_VIOLATING : SLO_COMPLIANT;
}
