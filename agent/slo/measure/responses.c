#include "agent/slo/measure/responses.h"

#include <math.h>

#define SHORTEST_MS 0.001
#define GROWTH 1.02
/* Keeps 0.1 s * 1000 from being over 100 ms, and 95% of 20 from being over 19. */
#define ROUNDING (1 + 1e-9)

void responses__add(struct responses *responses, const struct request *request, double threshold_ms)
{
	double bucket = log(fmax(request->ms, SHORTEST_MS) / SHORTEST_MS) / log(GROWTH);

	responses->answers[request->answer] += request->weight;
	if (isnan(request->ms))
		return;
	responses->buckets[(int)fmin(round(bucket), RESPONSE_BUCKETS - 1)] += request->weight;
	responses->timed += request->weight;
	responses->sum_ms += request->weight * request->ms;
	if (request->ms > threshold_ms * ROUNDING)
		responses->slow += request->weight;
}

double responses__answered(const struct responses *responses)
{
	const double *answers = responses->answers;

	return answers[ANSWER_UNRATED] + answers[ANSWER_GOOD] + answers[ANSWER_FAILED];
}

double responses__error_rate(const struct responses *responses)
{
	const double *answers = responses->answers;

	if (!answers[ANSWER_GOOD] && !answers[ANSWER_FAILED])
		return NAN;
	return answers[ANSWER_FAILED] / responses__answered(responses);
}

bool responses__fail_too_often(const struct responses *responses, const struct limits *limits)
{
	double rate = responses__error_rate(responses);

	return rate > limits->error_rate * ROUNDING &&
	       (responses->answers[ANSWER_FAILED] > limits->few_errors || rate > 0.5);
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

static bool is_slow(const struct responses *responses, const struct limits *limits,
		    double *value_ms)
{
	double rank = responses->timed * limits->percentile / 100 / ROUNDING;
	bool slow = responses->timed - responses->slow < rank;

	if (!limits->percentile) {
		*value_ms = responses->sum_ms / responses->timed;
		return *value_ms > limits->threshold_ms * ROUNDING;
	}
	*value_ms = value_at_rank(responses, rank);
	*value_ms = slow ? fmax(*value_ms, limits->threshold_ms * 1.001)
			 : fmin(*value_ms, limits->threshold_ms);
	return slow;
}

enum slo_state responses__judge(const struct responses *responses, const struct limits *limits,
				double *value_ms)
{
	*value_ms = NAN;
	if ((responses->timed && is_slow(responses, limits, value_ms)) || responses->hung ||
	    responses__fail_too_often(responses, limits))
		return SLO_VIOLATING;
	return responses__answered(responses) ? SLO_COMPLIANT : SLO_UNKNOWN;
}
