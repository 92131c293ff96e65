#include "agent/slo/feeds/log_line.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/array.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/json.h"
#include "util/text.h"
#include "util/timestamp.h"

#define WORDS_MAX 96
#define DIGITS "0123456789"
#define EPOCH_LEAST 1e9
#define LONGEST_MS (7 * 86400e3)

struct word {
	const char *key; /* of key=value, else NULL */
	const char *text;
	char opening; /* '"', '[' or 0 */
};

struct words {
	size_t count;
	struct word of[WORDS_MAX];
};

/* A line, taken apart. */
struct line {
	json_t *object; /* NULL if it is of words */
	struct words words;
	char number[32]; /* the last field that was read, if it was a JSON number */
};

int log_format__set_kind(struct log_format *format, const char *name)
{
	if (!name)
		format->kind = LOG_DETECTED;
	else if (!strcasecmp(name, "json"))
		format->kind = LOG_JSON;
	else if (!strcasecmp(name, "nginx"))
		format->kind = LOG_NGINX;
	else if (!strcasecmp(name, "apache"))
		format->kind = LOG_APACHE;
	else
		return error_set(EINVAL, "'%s' is not one of json, nginx and apache", name);
	format->unit_ms = format->kind == LOG_APACHE ? 1e-3 : 1e3;
	return 0;
}

int log_format__set_unit(struct log_format *format, const char *name)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(name, units[i]) != 0)
			continue;
		format->unit_ms = pow(1000, (double)i - 2);
		return 0;
	}
	return error_set(EINVAL, "'%s' is not one of s, ms, us and ns", name);
}

/* A bare number is in the format's unit; `12ms` has its own. */
static double milliseconds(const struct log_format *format, const char *text)
{
	char *end;
	double number;

	if (!text || !isdigit((unsigned char)*text))
		return NAN;
	number = strtod(text, &end);
	if (!*end)
		return number * format->unit_ms;
	return duration_parse(text, &number) ? NAN : number * 1e3;
}

static double epoch_seconds(double number)
{
	return number >= EPOCH_LEAST && isfinite(number) ? timestamp_from_epoch(number) : NAN;
}

/* A busy log repeats one date for a whole second, and parsing it costs more than the rest. */
static double date_seconds(const char *text)
{
	static _Thread_local char last[TIMESTAMP_TEXT_MAX];
	static _Thread_local double seconds;

	if (strcmp(text, last) != 0) {
		text_copy(last, sizeof(last), strlen(text) < sizeof(last) ? text : "");
		if (timestamp_parse(text, &(struct timestamp_opts){ .local = true }, &seconds))
			seconds = NAN;
	}
	return seconds;
}

static double time_of(const char *text)
{
	double seconds;
	char *end;

	if (!text)
		return NAN;
	seconds = strtod(text, &end);
	return *end ? date_seconds(text) : epoch_seconds(seconds);
}

/* `name` is a key, or keys joined by dots. */
static const json_t *member(const json_t *object, const char *name)
{
	const json_t *value;
	const char *dot;

	while (!(value = json_object_get(object, name)) && (dot = strchr(name, '.'))) {
		object = json_object_getn(object, name, dot - name);
		name = dot + 1;
	}
	return value;
}

static double json_time_of(const json_t *value)
{
	return json_is_number(value) ? epoch_seconds(json_number_value(value))
				     : time_of(json_string_value(value));
}

static json_t *load_leniently(char *line)
{
	size_t flags = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
	json_t *object = json_loads(line, flags, NULL);

	if (object)
		return object;
	/* nginx passes a client's invalid UTF-8 on, or writes \xNN, which is not JSON. */
	for (char *at = line; *at; at++) {
		if ((unsigned char)*at >= 0x80 || (at[0] == '\\' && at[1] == 'x'))
			*at = '?';
		else if (at[0] == '\\' && at[1] == '\\')
			at++;
	}
	return json_loads(line, flags, NULL);
}

static void parse_json(const struct log_format *format, const json_t *object,
		       struct request *request)
{
	static const char *const time_keys[] = { "msec",       "time", "timestamp",   "@timestamp",
						 "time_local", "ts",   "time_iso8601" };
	const json_t *value = member(object, *format->field ? format->field : "request_time");

	request->ms = json_is_number(value) ? json_number_value(value) * format->unit_ms
					    : milliseconds(format, json_string_value(value));
	if (*format->time_field)
		request->time = json_time_of(member(object, format->time_field));
	else
		for (size_t i = 0; i < ARRAY_SIZE(time_keys) && isnan(request->time); i++)
			request->time = json_time_of(json_object_get(object, time_keys[i]));
}

/* Quotes and brackets hold a word together, so what a client sent cannot pass for a field. */
static char *cut_word(char *at, struct word *word)
{
	char *equals = at + strcspn(at, "=\"[ \t");

	*word = (struct word){ 0 };
	if (*equals == '=') {
		word->key = at;
		*equals = '\0';
		at = equals + 1;
	}
	if (*at == '"' || *at == '[')
		word->opening = *at++;
	word->text = at;
	if (word->opening == '"')
		for (; *at && *at != '"'; at++)
			at += at[0] == '\\' && at[1];
	else
		at += strcspn(at, word->opening ? "]" : " \t\r");
	if (*at)
		*at++ = '\0';
	return at;
}

static void split(char *line, struct words *words)
{
	words->count = 0;
	while (*(line += strspn(line, " \t\r")) && words->count < WORDS_MAX)
		line = cut_word(line, &words->of[words->count++]);
}

static const struct word *keyed_word(const struct words *words, const char *key)
{
	for (size_t i = 0; i < words->count; i++)
		if (words->of[i].key && !strcasecmp(words->of[i].key, key))
			return &words->of[i];
	return NULL;
}

/* `field` is a key, or a position that counts from 1, or from the end if it is negative. */
static const char *named_word(const struct words *words, const char *field)
{
	const struct word *word = keyed_word(words, field);
	char *end;
	long position = strtol(field, &end, 10);

	if (!*end) {
		position += position < 0 ? (long)words->count : -1;
		return (size_t)position < words->count ? words->of[position].text : NULL;
	}
	return word ? word->text : NULL;
}

/* nginx writes its times with three decimals. Returns how many digits come before them. */
static size_t nginx_digits(const char *text)
{
	size_t digits = strspn(text, DIGITS);
	const char *point = text + digits;

	return *point == '.' && strspn(point + 1, DIGITS) == 3 && !point[4] ? digits : 0;
}

static const char *nginx_duration(const struct words *words)
{
	const struct word *named = keyed_word(words, "request_time");
	const char *quoted = NULL;

	named = named ? named : keyed_word(words, "rt");
	if (named)
		return named->text;
	for (size_t i = 0; i < words->count; i++) {
		size_t digits = nginx_digits(words->of[i].text);

		if (!digits || digits > 6)
			continue;
		if (!words->of[i].opening)
			return words->of[i].text;
		if (!quoted)
			quoted = words->of[i].text;
	}
	return quoted;
}

/* The last bare integer, unless it is the status or the size that follow the request. */
static const char *apache_duration(const struct words *words)
{
	size_t request = 0;

	while (request < words->count && words->of[request].opening != '"')
		request++;
	for (size_t i = words->count; i--;) {
		const struct word *word = &words->of[i];

		if (i > request && i <= request + 2)
			continue;
		if (!word->opening && *word->text && !word->text[strspn(word->text, DIGITS)])
			return word->text;
	}
	return NULL;
}

static double usual_time(const struct words *words)
{
	double time = NAN;

	for (size_t i = 0; i < words->count; i++) {
		const struct word *word = &words->of[i];
		bool iso = strspn(word->text, DIGITS) == 4 && word->text[4] == '-';

		if (word->opening == '"')
			continue;
		if (nginx_digits(word->text) == 10)
			return time_of(word->text);
		if (isnan(time) && (word->opening || (iso && strchr(word->text, 'T'))))
			time = time_of(word->text);
	}
	return time;
}

static void parse_words(const struct log_format *format, const struct words *words,
			struct request *request)
{
	const char *text;

	if (*format->field)
		text = named_word(words, format->field);
	else
		text = format->kind == LOG_APACHE ? apache_duration(words) : nginx_duration(words);
	request->ms = milliseconds(format, text);
	request->time = *format->time_field ? time_of(named_word(words, format->time_field))
					    : usual_time(words);
}

static const char *field_text(void *context, const char *name)
{
	struct line *line = context;
	const json_t *value;

	if (!line->object)
		return named_word(&line->words, name);
	value = member(line->object, name);
	if (json_is_boolean(value))
		return json_is_true(value) ? "true" : "false";
	if (!json_is_number(value))
		return json_string_value(value);
	snprintf(line->number, sizeof(line->number), "%.15g", json_number_value(value));
	return line->number;
}

/* The number that starts "502" or "502 Bad Gateway"; else -1. */
static int status_in(const char *text)
{
	size_t digits = text ? strspn(text, DIGITS) : 0;

	if (!digits || digits > 3 || (text[digits] && text[digits] != ' '))
		return -1;
	return (int)strtol(text, NULL, 10);
}

/* In the common log format, the status follows the quoted request line. */
static const struct word *request_word(const struct words *words)
{
	for (const struct word *word = words->of; word + 1 < words->of + words->count; word++)
		if (word->opening == '"' && !word[1].key && strlen(word[1].text) == 3 &&
		    status_in(word[1].text) >= 0)
			return word;
	return NULL;
}

static int status_of(const struct log_format *format, struct line *line)
{
	static const char *const keys[] = {
		"status",	 "status_code",	    "statusCode",
		"response_code", "response_status", "DownstreamStatus"
	};
	const struct word *request = request_word(&line->words);
	int status = request ? status_in(request[1].text) : -1;

	if (*format->status_field)
		return status_in(field_text(line, format->status_field));
	for (size_t i = 0; i < ARRAY_SIZE(keys) && status < 0; i++)
		status = status_in(field_text(line, keys[i]));
	return status;
}

/* Of a path, a URL or a request line. A malformed request has "". */
static const char *path_in(const char *text)
{
	const char *slash = text ? strchrnul(text, '/') : NULL;

	if (slash && slash > text && !strncmp(slash - 1, "://", 3))
		return strchrnul(slash + 2, '/');
	return slash;
}

static const char *path_of(const struct log_format *format, struct line *line)
{
	static const char *const keys[] = { "request_uri", "uri",	  "path",	"url",
					    "request",	   "request.uri", "RequestPath" };
	const struct word *request = request_word(&line->words);
	const char *text = request ? request->text : NULL;

	if (*format->path_field)
		return path_in(field_text(line, format->path_field));
	for (size_t i = 0; i < ARRAY_SIZE(keys) && !text; i++)
		text = field_text(line, keys[i]);
	return path_in(text);
}

bool log_format__filters(const struct log_format *format)
{
	return *format->statuses || *format->paths || *format->matches;
}

static enum line_use choose(const struct log_format *format, struct line *line,
			    struct request *request)
{
	int status = status_of(format, line);
	const char *path = *format->paths ? path_of(format, line) : "";

	if (!(request->ms >= 0 && request->ms <= LONGEST_MS))
		request->ms = NAN;
	if ((format->needs_time && isnan(request->ms)) || (format->needs_status && status < 0) ||
	    !path)
		return LINE_UNPARSED;
	if (status >= 0)
		request->answer =
			selection_has_status(format->errors, status) ? ANSWER_FAILED : ANSWER_GOOD;
	return selection_has_status(format->statuses, status) &&
			       selection_has_path(format->paths, path) &&
			       selection_has_fields(format->matches, field_text, line)
		       ? LINE_COUNTED
		       : LINE_FILTERED;
}

enum line_use log_format__parse(const struct log_format *format, char *text, double now,
				struct request *request)
{
	enum line_use use;
	struct line line;

	*request = (struct request){ .time = NAN, .weight = 1 };
	line.object = NULL;
	line.words.count = 0;
	if (!strncmp(text, "\xef\xbb\xbf", 3))
		text += 3;
	text += strspn(text, " \t");
	if (format->kind == LOG_JSON || (format->kind == LOG_DETECTED && *text == '{')) {
		line.object = load_leniently(text);
		parse_json(format, line.object, request);
	} else {
		split(text, &line.words);
		parse_words(format, &line.words, request);
	}
	use = choose(format, &line, request);
	json_decref(line.object);
	/* A stamp in whole seconds may be up to a second early; its arrival says by how much. */
	if (request->time == floor(request->time))
		request->time += 1;
	if (format->kind == LOG_APACHE)
		request->time += request->ms / 1000;
	request->time = fmin(request->time, now);
	return use;
}
