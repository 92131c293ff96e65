/* Reading the JSON that XGBoost's save_model() writes. */
#pragma once

#include "model/gbdt/gbdt.h"

/*
 * XGBoost keeps no names for classes, and often none for features. These optional JSON arrays give
 * them; otherwise they are 0, 1, ... (1 alone in a binary model) and f0, f1, ...
 */
struct xgboost_names {
	const json_t *inputs;
	const json_t *heads;
};

struct gbdt *gbdt__import_xgboost(const char *path, struct xgboost_names names);

/* Append one of its trees, with every leaf multiplied by `weight`. */
int gbdt__add_xgboost_tree(struct gbdt *gbdt, size_t output, const json_t *tree, float weight);
