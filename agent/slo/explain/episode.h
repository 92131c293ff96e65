/* One objective's violations within one incident, summed up. */
#pragma once

#include "agent/slo/learn/learner.h"

/* All zero is empty. */
struct episode {
	size_t violations;
	size_t explanations[EXPLANATION_UNLEARNED + 1];
	struct assessment last;
	int unusual;
	struct {
		float attributions, weights, values;
	} of[HOST_METRIC_COUNT];
	float excesses[MEASURED_FEATURE_COUNT];
};

void episode__add(struct episode *episode, const struct metrics *metrics,
		  const struct assessment *assessment, const struct baseline *baseline);

/* {"violations", "explained", "attributed", "exonerated", "summary", "signature"} */
json_t *episode__to_json(const struct episode *episode);
