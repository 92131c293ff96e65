/* JSON written piece by piece. Map values need it: Jansson has no integers of 2^63 and above. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/json.h"

struct json_stream {
	FILE *out;
	bool pretty;
	int depth;
	bool has_members; /* of the innermost open array or object */
	bool after_key;
};

/* `bracket` is one of [ { and then ] }. */
void json_stream__open(struct json_stream *stream, char bracket);
void json_stream__close(struct json_stream *stream, char bracket);
void json_stream__key(struct json_stream *stream, const char *key);

/* A value that is already valid JSON. */
void json_stream__literal(struct json_stream *stream, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void json_stream__text(struct json_stream *stream, const char *text);
