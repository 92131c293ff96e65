/* Reading the JSON of a model, ours or XGBoost's. */
#pragma once

#include <jansson.h>

#define MODEL_MAX_BYTES ((size_t)256 << 20) /* of JSON, once unpacked */

/* The object in a file, gzipped or not. */
json_t *model_json_read(const char *path);

/* The strings of an array, which must outlive them. Release the list with free(). */
const char **model_json_names(const json_t *array, const char *what);
