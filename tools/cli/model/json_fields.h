/* Reports are built as JSON, and their text forms read them back with these. */
#pragma once

#include "util/json.h"

/* Unlike json_text_at(), NULL if there is no such text. */
static inline const char *optional_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static inline long integer_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}
