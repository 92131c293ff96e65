/* What is learned from: each measured feature's mean and variance over an interval. */
#pragma once

#include "agent/core/features.h"
#include "model/learn/rows/predicate.h"

#define METRIC_VARIANCE(feature) (MEASURED_FEATURE_COUNT + (feature))

enum {
	HOST_METRIC_COUNT = 2 * MEASURED_FEATURE_COUNT,
	/* The response time over its threshold. It may forecast, but it explains nothing. */
	METRIC_LEVEL = HOST_METRIC_COUNT,
	METRIC_COUNT
};

enum slo_state {
	SLO_COMPLIANT,
	SLO_VIOLATING,
	SLO_UNKNOWN,
	SLO_KNOWN_STATES = SLO_UNKNOWN
};

struct metrics {
	float of[METRIC_COUNT];
};

/* Running means and squared deviations. All zero is empty. */
struct moments {
	struct {
		double count, mean, squares;
	} of[MEASURED_FEATURE_COUNT];
};

extern const char *const slo_state_names[SLO_UNKNOWN + 1];
extern const char *const metric_names[METRIC_COUNT];

enum slo_state state_of_truth(enum truth violated);

void moments__add(struct moments *moments, const float features[MEASURED_FEATURE_COUNT]);

/* A variance needs two samples. The level is left missing. */
void moments__summarise(const struct moments *moments, struct metrics *metrics);

/* Make a feature's mean and variance missing. */
void metrics__blank(struct metrics *metrics, int feature);

/* The metric of that name, or -1. */
int metric_find(const char *name);
int metric_of_feature(int feature);

/* The rest are for host metrics only. */
const struct feature_info *metric_info(int metric);
enum subsystem metric_subsystem(int metric);

/* False for what measures the services' own response times, and the agent's sampling. */
bool metric_may_explain(int metric);

/* Whether it measures waiting or saturation, rather than how much work is done. */
bool metric_is_pressure(int metric);

/* `value` over `usual`, except that it stays near 1 while both are too small to harm anything. */
double metric_rise(int metric, double value, double usual);
