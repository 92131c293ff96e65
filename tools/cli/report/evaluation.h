/* The page that `model eval` can write. */
#pragma once

#include "util/json.h"

/*
 * Draws the measures and "labels", and each of these that is there:
 *   "confusion": {"labels": [name], "matrix": [[count]]}, whose rows are the truth
 *   "tree": [{"metric", "parent": name or null}]
 *   "sweep": [{"percentile", "balanced_accuracy", "single_metric", "fixed"}]
 *   "picked": [{"metric", "count"}]
 */
int report_evaluation(const char *path, const json_t *evaluation);
