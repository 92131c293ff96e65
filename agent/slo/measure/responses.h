/* The requests of one interval, in constant space. */
#pragma once

#include "agent/slo/learn/metrics.h"

/* Each is 2% wider than the last, from a microsecond to over an hour. */
#define RESPONSE_BUCKETS 1152

enum answer {
	ANSWER_UNRATED, /* nothing says whether it was an error */
	ANSWER_GOOD,
	ANSWER_FAILED,
	ANSWER_PENDING, /* it had not come when the interval ended */
	ANSWER_KINDS
};

struct request {
	double time;   /* when it ended; NaN for "now" */
	double ms;     /* NaN if only errors are judged */
	double weight; /* how many requests it stands for */
	enum answer answer;
};

/* What an interval must keep to. */
struct limits {
	double percentile;   /* 0 for the mean */
	double threshold_ms; /* NaN if only errors are judged */
	double error_rate;
	double few_errors; /* up to this many are let pass while most requests succeed */
};

/* All zero is empty. */
struct responses {
	double answers[ANSWER_KINDS];
	double timed, slow, sum_ms;
	bool hung; /* requests wait, and next to none is answered */
	float buckets[RESPONSE_BUCKETS];
};

void responses__add(struct responses *responses, const struct request *request,
		    double threshold_ms);

double responses__answered(const struct responses *responses);

/* NaN if no answer was rated. */
double responses__error_rate(const struct responses *responses);
bool responses__fail_too_often(const struct responses *responses, const struct limits *limits);

/*
 * The state is exact. So is the mean; a percentile, by nearest rank, is within 1% and on the right
 * side of the threshold.
 */
enum slo_state responses__judge(const struct responses *responses, const struct limits *limits,
				double *value_ms);
