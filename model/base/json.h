/* Jansson constructors that accept any value that we may hold. */
#pragma once

#include <jansson.h>

/* Dump flags under which times keep their milliseconds and json_measure() stays short. */
#define JSON_OUTPUT (JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* A string from arbitrary bytes; null for NULL. */
json_t *json_text(const char *text);

/* A number to seven significant digits; null when it is missing (NaN) or infinite. */
json_t *json_measure(double value);

/* Seconds since the epoch, to the millisecond; null when missing. */
json_t *json_time(double seconds);
