/* What our model files and XGBoost's have in common. */
#pragma once

#include "model/gbdt/gbdt.h"

/* gbdt__new(), with the names and their counts taken from two arrays of strings. */
struct gbdt *gbdt__new_from_json_names(struct gbdt_shape shape, const json_t *inputs,
				       const json_t *heads);
