/* Reports are built as JSON, and their text forms read them back with these. */
#pragma once

#include <math.h>

#include "model/base/json.h"

/* NULL if there is no such text. */
static inline const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static inline long integer_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* NaN if there is no such number. */
static inline double number_at(const json_t *object, const char *key)
{
	const json_t *number = json_object_get(object, key);

	return json_is_number(number) ? json_number_value(number) : NAN;
}
