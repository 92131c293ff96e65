#include "util/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

json_t *json_text(const char *text)
{
	json_t *string;
	char *valid;
	size_t size;

	if (!text)
		return json_null();
	size = strlen(text) * strlen("\\xNN") + 1;
	valid = malloc(size);
	if (!valid)
		return NULL;
	string = json_string(text_valid_utf8(valid, size, text));
	free(valid);
	return string;
}

json_t *json_measure(double value)
{
	char digits[32];

	if (!isfinite(value))
		return json_null();
	snprintf(digits, sizeof(digits), "%.7g", value);
	return json_real(strtod(digits, NULL));
}

json_t *json_time(double seconds)
{
	return isfinite(seconds) ? json_real(round(seconds * 1000) / 1000) : json_null();
}

/* Jansson passes whole characters, and writes such characters only inside strings. */
static int print_piece(const char *piece, size_t size, void *out)
{
	const char *plain = piece, *end = piece + size;

	for (const char *at = piece; at < end;) {
		wchar_t character;
		bool printable = true;
		size_t length =
			(unsigned char)*at < 0x7f ? 1 : text_character(at, &character, &printable);

		if (!printable) {
			fwrite(plain, 1, at - plain, out);
			fprintf(out, "\\u%04X", (unsigned int)character);
			plain = at + length;
		}
		at += length;
	}
	fwrite(plain, 1, end - plain, out);
	return ferror(out) ? -1 : 0;
}

int json_print(const json_t *value, FILE *out, size_t flags)
{
	return json_dump_callback(value, print_piece, out, flags);
}

const char *json_text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

double json_number_at(const json_t *object, const char *key)
{
	const json_t *number = json_object_get(object, key);

	return json_is_number(number) ? json_number_value(number) : NAN;
}
