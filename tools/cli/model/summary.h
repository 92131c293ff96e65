/* What a model is, as `model show` and `model train` report it. */
#pragma once

#include "model/model.h"

/* {"kind", "training", "tan", "gbdt"}, with null for what the model lacks. */
json_t *model_summary(const struct model *model);
void model_summary_print(const json_t *summary);
