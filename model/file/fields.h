/* Reading the JSON of a model, ours or XGBoost's. */
#pragma once

#include "model/gbdt/gbdt.h"

#define MODEL_MAX_BYTES ((size_t)128 << 20) /* of JSON, once unpacked */

/* The object in a file, gzipped or not. */
json_t *model_json_read(const char *path);

/* gbdt__new(), with the names and their counts taken from two arrays of strings. */
struct gbdt *gbdt__new_from_json_names(struct gbdt_shape shape, const json_t *inputs,
				       const json_t *heads);
