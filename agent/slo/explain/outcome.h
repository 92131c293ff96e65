/* A judged interval, and how the history keeps it. */
#pragma once

#include "agent/core/record.h"
#include "agent/slo/learn/learner.h"

/* Every interval has this column, even one whose state is unknown. */
#define OUTCOME_MARKER "_interval_s"

_Static_assert(FAULT_COUNT <= 32, "an outcome has a bit for each fault");

struct outcome {
	double time; /* of its end */
	double elapsed;
	enum slo_state state;
	double value_ms, threshold_ms, requests; /* NaN for a predicate */
	double error_rate;			 /* NaN if no answer says whether it was an error */
	double unanswered;   /* requests that had waited too long when it ended */
	bool failing, hung;  /* it violates by its errors, or because nothing is answered */
	unsigned int faults; /* a bit for each that held in most samples */
	struct assessment assessment;
};

/* {"time", "state", "value_ms", "threshold_ms", "requests", "probability", "faults"} and why. */
json_t *outcome__to_json(const struct outcome *outcome);

/* Put an outage before what the models say in the "summary" of `object`. */
void outcome__tell_outage(const struct outcome *outcome, json_t *object);

/* Add to a record that an earlier interval's state has changed. */
void outcome__store_amendment(const struct outcome *outcome, struct record *record,
			      const char *name);

/* Add it to a record: columns slo_NAME_*, and a violation's explanation. */
void outcome__store(const struct outcome *outcome, struct record *record, const char *name);

/* An automatic objective's has no columns, which would then change with every new listener. */
void outcome__store_automatic(const struct outcome *outcome, struct record *record,
			      const char *name);

/* Append what was stored with a sample, for one objective or (NULL) all, each with its "name".
 * Those that the sample amends are changed. */
void outcomes_recall(const struct record *record, const char *name, json_t *outcomes);
