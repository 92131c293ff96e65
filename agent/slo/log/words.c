#include "agent/slo/log/words.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "agent/slo/log/values.h"

#define BLANKS " \t\r"
#define MSEC_LENGTH 14 /* of nginx's $msec */

size_t nginx_time_length(const char *text)
{
	size_t digits = strspn(text, DIGITS);

	return digits && text[digits] == '.' && strspn(text + digits + 1, DIGITS) == 3 ? digits + 4
										       : 0;
}

/* nginx writes an IPv6 upstream as `[::1]:80`. */
static bool is_ipv6_upstream(const char *text)
{
	const char *end = *text == '[' ? text + 1 + strspn(text + 1, DIGITS "abcdef:.") : "";

	return !strncmp(end, "]:", 2) && isdigit((unsigned char)end[2]);
}

static size_t list_item_length(const struct words *words, const char *text)
{
	size_t length = *text == '-' ? 1 : nginx_time_length(text);

	if (words->knows_lists &&
	    (isdigit((unsigned char)*text) || !strncmp(text, "unix:", 5) || is_ipv6_upstream(text)))
		return strcspn(text, BLANKS ",");
	return strchr(BLANKS ",", text[length]) ? length : 0;
}

/* A list of upstreams, such as `0.100, 0.200 : -`, is one word, so that a retry moves no field. */
static size_t bare_length(const struct words *words, const char *text)
{
	size_t length = list_item_length(words, text), joint, next;

	while (length && (joint = log_list_joint(text + length)) &&
	       (next = list_item_length(words, text + length + joint)))
		length += joint + next;
	return length + strcspn(text + length, BLANKS);
}

/* Quotes and brackets hold a word together, so what a client sent cannot pass for a field. */
static char *cut_word(const struct words *words, char *at, struct word *word)
{
	char *equals = at + strcspn(at, "=\"[ \t");

	*word = (struct word){ 0 };
	if (*equals == '=') {
		word->key = at;
		*equals = '\0';
		at = equals + 1;
	}
	if (*at == '"' || (*at == '[' && !is_ipv6_upstream(at)))
		word->opening = *at++;
	word->text = at;
	if (word->opening == '"')
		for (; *at && *at != '"'; at++)
			at += at[0] == '\\' && at[1];
	else
		at += word->opening ? strcspn(at, "]") : bare_length(words, at);
	if (*at)
		*at++ = '\0';
	return at;
}

static bool has_times_and_no_list(const struct words *words)
{
	bool timed = false;

	for (const struct word *word = words->of; word < words->of + words->count; word++) {
		if (!word->opening && (strpbrk(word->text, ", ") || !strcmp(word->text, ":")))
			return false;
		timed |= nginx_time_length(word->text) > 0;
	}
	return timed;
}

void words__split(struct words *words, char *line, size_t body)
{
	words->count = words->header = 0;
	for (char *at = line; *(at += strspn(at, BLANKS)) && words->count < WORDS_MAX;) {
		words->header += at < line + body;
		at = cut_word(words, at, &words->of[words->count++]);
	}
	words->knows_lists = words->knows_lists || has_times_and_no_list(words);
}

const struct word *words__named(const struct words *words, const char *name)
{
	char *end;
	long position = strtol(name, &end, 10);

	if (!*end) {
		position += position < 0 ? (long)words->count : -1;
		return (size_t)position < words->count ? &words->of[position] : NULL;
	}
	for (size_t i = 0; i < words->count; i++)
		if (words->of[i].key && !strcasecmp(words->of[i].key, name))
			return &words->of[i];
	return NULL;
}

const struct word *words__request(const struct words *words)
{
	for (const struct word *word = words->of; word + 1 < words->of + words->count; word++)
		if (word->opening == '"' && !word[1].key && strlen(word[1].text) == 3 &&
		    log_status(word[1].text) >= 0)
			return word;
	return NULL;
}

static double timestamp_among(const struct word *word, const struct word *end)
{
	double time = NAN;

	for (; word < end; word++) {
		bool iso = strspn(word->text, DIGITS) == 4 && word->text[4] == '-';

		if (word->opening == '"')
			continue;
		if (nginx_time_length(word->text) == MSEC_LENGTH && !word->text[MSEC_LENGTH])
			return log_timestamp(word->text);
		if (isnan(time) && (word->opening || (iso && strchr(word->text, 'T'))))
			time = log_timestamp(word->text);
	}
	return time;
}

double words__timestamp(const struct words *words)
{
	const struct word *body = words->of + words->header;
	double time = timestamp_among(body, words->of + words->count);

	return isnan(time) ? timestamp_among(words->of, body) : time;
}
