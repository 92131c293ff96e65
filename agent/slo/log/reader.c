#include "agent/slo/log/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/slo/log/guess.h"
#include "agent/slo/log/json_line.h"
#include "agent/slo/log/postgres.h"
#include "agent/slo/log/server.h"
#include "agent/slo/log/values.h"
#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

#define LONGEST_MS (7 * 86400e3)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* So many lines in a row with no field for the time are no longer stray ones. */
#define PROBLEM_LINES 20
#define NOT_A_REQUEST 1

struct log_reader {
	struct log_format format;
	struct server_layouts layouts;
	struct postgres_log postgres;
	struct guess guess;
	bool stock; /* a line has had a stock layout */
	struct log_origin origin;
	size_t patience; /* such lines until they are a problem */
	char problem[ERROR_MESSAGE_MAX];
	struct log_line line;
	char unwrapped[LOG_LINE_MAX], split[LOG_LINE_MAX];
};

struct log_reader *log_reader__new(const struct log_format *format)
{
	struct log_reader *reader = calloc(1, sizeof(*reader));

	if (!reader) {
		error_no_memory();
		return NULL;
	}
	reader->format = *format;
	reader->line.format = &reader->format;
	if (!server_layouts__compile(&reader->layouts, format))
		return reader;
	log_reader__free(reader);
	return NULL;
}

void log_reader__free(struct log_reader *reader)
{
	if (reader)
		server_layouts__release(&reader->layouts);
	free(reader);
}

static bool has_own_layout(const struct log_reader *reader)
{
	return reader->layouts.own && reader->layouts.of->kind != LOG_POSTGRESQL;
}

static void set_text(struct log_line *line, char *text)
{
	size_t length;

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	text_plain_spaces(text);
	for (length = strlen(text); length && strchr(" \r\n", text[length - 1]);)
		text[--length] = '\0';
	line->text = text + strspn(text, " ");
	line->body = (char *)log_body(line->text + strspn(line->text, "\t"));
	line->object = *line->body == '{' ? json_line_load(line->body) : NULL;
}

static void take_apart(struct log_reader *reader, char *text)
{
	struct log_line *line = &reader->line;

	set_text(line, text);
	if (json_line_wrapped(line->object)) {
		text_copy(reader->unwrapped, LOG_LINE_MAX, json_line_wrapped(line->object));
		json_decref(line->object);
		set_text(line, reader->unwrapped);
	}
	text_copy(reader->split, LOG_LINE_MAX, line->object ? "" : line->text);
	words__split(&line->words, reader->split, line->body - line->text);
	line->fields.count = 0;
	line->origin = (struct log_origin){ 0 };
	line->ms = line->time = NAN;
	line->stamps_start = false;
}

static int read_words(struct log_reader *reader, struct log_line *line)
{
	enum log_kind kind = reader->format.kind;

	line->origin.format = kind == LOG_DETECTED ? "text" : log_kind_names[kind];
	line->time = words__timestamp(&line->words);
	line->stamps_start = kind == LOG_APACHE;
	if (*reader->format.field)
		return log_line__take_word(line, reader->format.field);
	if (postgres_is_translated(line->text))
		return error_set(EINVAL, "the line may be PostgreSQL's in another language; set "
					 "lc_messages = 'C'");
	if (kind == LOG_POSTGRESQL)
		return error_set(EINVAL, "the line is not a message of PostgreSQL");
	if (kind == LOG_HAPROXY || kind == LOG_ENVOY ||
	    (reader->stock && !words__request(&line->words)))
		return error_set(EINVAL, "the line is not a request in a stock format; if it is a "
					 "request, set log_format to the server's format string");
	return guess__read(&reader->guess, line);
}

/* Fails if the line has no field for a response time. May return NOT_A_REQUEST. */
static int find_times(struct log_reader *reader, struct log_line *line)
{
	const struct layout *own = reader->layouts.own ? reader->layouts.of : NULL;
	enum postgres_line kind;

	if (has_own_layout(reader))
		return server_layouts__read(&reader->layouts, line)
			       ? 0
			       : error_set(EINVAL, "the line does not fit log_format");
	kind = postgres_log__read(&reader->postgres, own, line);
	if (kind == POSTGRES_OTHER || kind == POSTGRES_DURATION)
		return kind == POSTGRES_OTHER ? NOT_A_REQUEST : 0;
	if (own)
		return error_set(EINVAL, "the line does not start as log_format says");
	if (line->object)
		return json_line_read(line);
	if (reader->format.kind == LOG_JSON || (*line->body == '{' && !reader->format.kind))
		return error_set(EINVAL, "the line is not valid JSON");
	if (!server_layouts__read(&reader->layouts, line))
		return read_words(reader, line);
	reader->stock = true;
	return *line->origin.field ? 0 : log_line__take_word(line, reader->format.field);
}

static int status_of(struct log_line *line)
{
	static const char *const keys[] = {
		"status",	 "status_code",	    "statusCode",
		"response_code", "response_status", "DownstreamStatus"
	};
	const struct field *field = fields__best(&line->fields, ROLE_STATUS);
	const struct word *request = words__request(&line->words);
	int status = request ? log_status(request[1].text) : -1;

	if (*line->format->status_field)
		return log_status(log_line__field(line, line->format->status_field));
	if (field)
		return log_status(log_line__text(line, field));
	/* With no status to log, HAProxy says how a session ended: SC if no server was reached. */
	if ((field = fields__best(&line->fields, ROLE_TERMINATION)) && field->length >= 2)
		return strchr("Ss", field->text[0]) && strchr("CQ", field->text[1]) ? 503 : 200;
	for (size_t i = 0; i < ARRAY_SIZE(keys) && status < 0; i++)
		status = log_status(log_line__field(line, keys[i]));
	return status;
}

/* Of variables with nothing between them, as in `%U%q`, the last has taken the whole text. */
static const struct field *path_field(const struct fields *fields)
{
	const struct field *field = fields__best(fields, ROLE_PATH);

	while (field && !field->length && field + 1 < fields->of + fields->count &&
	       field[1].text == field->text)
		field++;
	return field;
}

static const char *path_of(struct log_line *line)
{
	static const char *const keys[] = { "request_uri", "uri",	  "path",	"url",
					    "request",	   "request.uri", "RequestPath" };
	const struct word *request = words__request(&line->words);
	const char *text;

	if (*line->format->path_field)
		return log_path(log_line__field(line, line->format->path_field));
	text = log_line__text(line, path_field(&line->fields));
	if (!text && request)
		text = request->text;
	for (size_t i = 0; i < ARRAY_SIZE(keys) && !text; i++)
		text = log_line__field(line, keys[i]);
	return log_path(text);
}

static const char *read_field(void *line, const char *name)
{
	return log_line__field(line, name);
}

static enum line_use unparsed(const char *lack, const char *name)
{
	error_set(EINVAL, "the line has no %s%s", lack, name);
	return LINE_UNPARSED;
}

static enum line_use choose(struct log_line *line, struct request *request)
{
	const struct log_format *format = line->format;
	int status = status_of(line);
	const char *path = *format->paths ? path_of(line) : "";

	if (status >= 0)
		request->answer =
			selection_has_status(format->errors, status) ? ANSWER_FAILED : ANSWER_GOOD;
	if (format->needs_status && status < 0)
		return unparsed("status; set status_field", "");
	if (!path)
		return unparsed("path; set path_field", "");
	if (!selection_has_status(format->statuses, status) ||
	    !selection_has_path(format->paths, path) ||
	    !selection_has_fields(format->matches, read_field, line))
		return LINE_FILTERED;
	/* A request that failed early has `-` or -1 for a time, and is an error all the same. */
	if (isnan(request->ms) && !isnan(format->threshold_ms) && request->answer != ANSWER_FAILED)
		return unparsed("response time in ", line->origin.field);
	return LINE_COUNTED;
}

static double end_of(struct log_line *line, double ms)
{
	const char *name = line->format->time_field;
	const struct field *field = *name ? fields__named(&line->fields, name) : NULL;
	double time = *name ? log_timestamp(log_line__field(line, name)) : line->time;
	bool at_start = line->stamps_start;

	if (field || (*name && line->object))
		at_start =
			field ? field->variable->role == ROLE_START : !!strcasestr(name, "start");
	/* A stamp in whole seconds may be up to a second early; its arrival says by how much. */
	if (time == floor(time))
		time += 1;
	return at_start && !isnan(ms) ? time + ms / 1000 : time;
}

static enum line_use read_line(struct log_reader *reader, struct request *request)
{
	struct log_line *line = &reader->line;
	int err = *line->body ? find_times(reader, line) : NOT_A_REQUEST;

	if (err == NOT_A_REQUEST)
		return LINE_SKIPPED;
	if (err && (!isnan(reader->format.threshold_ms) || has_own_layout(reader))) {
		reader->patience = err == -EDOM || !reader->patience ? 0 : reader->patience - 1;
		return LINE_UNPARSED;
	}
	if (!err && line->ms >= 0 && line->ms <= LONGEST_MS)
		request->ms = line->ms;
	request->time = end_of(line, request->ms);
	return choose(line, request);
}

/* The first reason stands, so that the agent logs it once. */
static void note_use(struct log_reader *reader, enum line_use use)
{
	if (use == LINE_UNPARSED && !reader->patience && !*reader->problem) {
		text_copy(reader->problem, sizeof(reader->problem), error_message());
	} else if (use == LINE_COUNTED || use == LINE_FILTERED) {
		reader->patience = PROBLEM_LINES;
		*reader->problem = '\0';
	}
	if (use == LINE_COUNTED)
		reader->origin = reader->line.origin;
}

enum line_use log_reader__read(struct log_reader *reader, char *text, struct request *request)
{
	enum line_use use = LINE_UNPARSED;

	*request = (struct request){ .time = NAN, .ms = NAN, .weight = 1 };
	if (text) {
		take_apart(reader, text);
		use = read_line(reader, request);
		json_decref(reader->line.object);
	} else {
		error_set(E2BIG, "the line is longer than %d KiB", LOG_LINE_MAX / 1024);
	}
	note_use(reader, use);
	return use;
}

const struct log_origin *log_reader__origin(const struct log_reader *reader)
{
	return &reader->origin;
}

const char *log_reader__problem(const struct log_reader *reader)
{
	return reader->problem;
}
