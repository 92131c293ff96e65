/* A judged interval, and how the history keeps it. */
#pragma once

#include "agent/core/record.h"
#include "agent/slo/learn/learner.h"

/* Every interval has this column, even one whose state is unknown. */
#define OUTCOME_MARKER "_interval_s"

struct outcome {
	double time; /* of its end */
	double elapsed;
	enum slo_state state;
	double value_ms, threshold_ms, requests; /* NaN for a predicate */
	unsigned int faults;			 /* a bit for each that held in most samples */
	struct assessment assessment;
};

/* {"time", "state", "value_ms", "threshold_ms", "requests", "probability", "faults"} and why. */
json_t *outcome__to_json(const struct outcome *outcome);

/* Add it to a record: columns slo_NAME_*, and a violation's explanation. */
void outcome__store(const struct outcome *outcome, struct record *record, const char *name);

/* Append what was stored with a sample, for one objective or (NULL) all, each with its "name". */
void outcomes_recall(const struct record *record, const char *name, json_t *outcomes);
