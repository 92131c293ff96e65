/* What the models made of a violation, as JSON and in words. */
#pragma once

#include "agent/slo/learn/learner.h"

/* Add "explained", "attributed", "exonerated" and "summary" to `object`. */
void assessment__describe(const struct assessment *assessment, enum slo_state state,
			  json_t *object);

/* The weight attributed to one resource; NaN where nothing can be said. */
double assessment__weight(const struct assessment *assessment, enum subsystem resource);

/* {"id", "metrics", "balanced_accuracy", "accuracy_from", "recent_score"} */
json_t *member__describe(const struct member *member);

/* The members that may predict or explain. */
json_t *ensemble__describe(const struct ensemble *ensemble);
