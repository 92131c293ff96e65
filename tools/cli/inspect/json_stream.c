#include "tools/cli/inspect/json_stream.h"

#include <stdarg.h>

#define INDENT 4

static void new_line(const struct json_stream *stream)
{
	if (stream->pretty)
		fprintf(stream->out, "\n%*s", INDENT * stream->depth, "");
}

static void begin_value(struct json_stream *stream)
{
	if (!stream->after_key && stream->depth) {
		if (stream->has_members)
			fputc(',', stream->out);
		new_line(stream);
	}
	stream->after_key = false;
	stream->has_members = true;
}

void json_stream__open(struct json_stream *stream, char bracket)
{
	begin_value(stream);
	fputc(bracket, stream->out);
	stream->depth++;
	stream->has_members = false;
}

void json_stream__close(struct json_stream *stream, char bracket)
{
	stream->depth--;
	if (stream->has_members)
		new_line(stream);
	fputc(bracket, stream->out);
	stream->has_members = true;
}

void json_stream__key(struct json_stream *stream, const char *key)
{
	json_stream__text(stream, key);
	fputs(stream->pretty ? ": " : ":", stream->out);
	stream->after_key = true;
}

void json_stream__literal(struct json_stream *stream, const char *format, ...)
{
	va_list arguments;

	begin_value(stream);
	va_start(arguments, format);
	vfprintf(stream->out, format, arguments);
	va_end(arguments);
}

void json_stream__text(struct json_stream *stream, const char *text)
{
	json_t *string = json_text(text);

	begin_value(stream);
	json_print(string, stream->out, JSON_ENCODE_ANY);
	json_decref(string);
}
