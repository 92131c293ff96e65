/* Runs a recorded table through the agent's learner, as if training took no time. */
#pragma once

#include "agent/slo/learn/learner.h"

/*
 * An interval ends at each row where `violation` is known, and takes in the rows since the one
 * before. Returns {"intervals", "violations", "models_induced", "models", "scored",
 * "balanced_accuracy", "first_model_accuracy", "forecast", "history"}.
 */
json_t *slo_replay(const struct table *table, struct predicate *violation);
