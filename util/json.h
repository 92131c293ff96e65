/* Jansson constructors that accept any value of ours, and readers that accept any input. */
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

/* json_dumpf(), but also escaping the characters past ASCII that a terminal would obey. */
int json_print(const json_t *value, FILE *out, size_t flags);

/* A member of an object, which may be NULL: "" or NaN if it is absent or of another type. */
const char *json_text_at(const json_t *object, const char *key);
double json_number_at(const json_t *object, const char *key);
