#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/cli/cli.h"
#include "util/duration.h"
#include "util/error.h"

static bool begins(const char *word, const char *name)
{
	return *word && !strncmp(word, name, strlen(word));
}

int cli_match(const char *word, const char *const *names, size_t count, const char *kind)
{
	char choices[ERROR_MESSAGE_MAX / 2] = "";
	int matches = 0, match = 0;

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(word, names[i]))
			return i;
		if (begins(word, names[i])) {
			matches++;
			match = i;
		}
	}
	if (matches == 1)
		return match;
	if (!count)
		return error_set(EINVAL, "unexpected '%s'", word);
	for (size_t i = 0; i < count; i++) {
		size_t used = strlen(choices);

		if (!matches || begins(word, names[i]))
			snprintf(choices + used, sizeof(choices) - used, "%s%s", used ? ", " : "",
				 names[i]);
	}
	return error_set(EINVAL, "%s %s '%s'; choose from %s", matches ? "ambiguous" : "unknown",
			 kind, word, choices);
}

/* An optional operand, written in brackets, gives way to a keyword's full name. */
static int take_operands(const char *spec, char **words, size_t count, const char *const *keywords,
			 size_t keyword_count, struct cli_args *args)
{
	while (spec && *spec) {
		int length = strcspn(spec, " ");
		size_t next = args->operand_count;
		bool absent = next == count;

		for (size_t i = 0; !absent && *spec == '[' && i < keyword_count; i++)
			absent = !strcmp(words[next], keywords[i]);
		if (absent)
			return *spec == '[' ? 0 : error_set(EINVAL, "missing %.*s", length, spec);
		args->operands[args->operand_count++] = words[next];
		spec += length + strspn(spec + length, " ");
	}
	return 0;
}

int cli_parse(const struct cli_verb *verb, char **words, size_t count, struct cli_args *args)
{
	const char *names[CLI_MAX_WORDS];
	size_t known = 0;
	int err;

	*args = (struct cli_args){ .keywords = verb->keywords };
	for (; verb->keywords && verb->keywords[known].name; known++)
		names[known] = verb->keywords[known].name;
	err = take_operands(verb->operands, words, count, names, known, args);
	if (err)
		return err;

	for (size_t i = args->operand_count; i < count; i += 2) {
		int index = cli_match(words[i], names, known, "keyword");

		if (index < 0)
			return index;
		if (i + 1 == count)
			return error_set(EINVAL, "'%s' needs a value", names[index]);
		if (args->values[index])
			return error_set(EINVAL, "'%s' is given twice", names[index]);
		args->values[index] = words[i + 1];
	}
	for (size_t i = 0; i < known; i++)
		if (verb->keywords[i].required && !args->values[i])
			return error_set(EINVAL, "missing '%s %s'", names[i],
					 verb->keywords[i].value);
	return 0;
}

const char *cli_text(const struct cli_args *args, const char *keyword)
{
	for (size_t i = 0; args->keywords && args->keywords[i].name; i++)
		if (!strcmp(args->keywords[i].name, keyword))
			return args->values[i];
	return NULL;
}

int cli_duration(const struct cli_args *args, const char *keyword, double *seconds)
{
	const char *text = cli_text(args, keyword);
	int err = text ? duration_parse(text, seconds) : 0;

	return err ? error_set(-err, "%s: %s", keyword, error_message()) : 0;
}

int cli_integer(const struct cli_args *args, const char *keyword, long min, long max, long *value)
{
	const char *text = cli_text(args, keyword);
	char *end;
	long parsed;

	if (!text)
		return 0;
	errno = 0;
	parsed = strtol(text, &end, 10);
	if (end == text || *end || errno || parsed < min || parsed > max)
		return error_set(EINVAL, "%s: '%s' is not a whole number from %ld to %ld", keyword,
				 text, min, max);
	*value = parsed;
	return 0;
}

int cli_number(const struct cli_args *args, const char *keyword, double min, double max,
	       double *value)
{
	const char *text = cli_text(args, keyword);
	double parsed;
	char *end;

	if (!text)
		return 0;
	parsed = strtod(text, &end);
	if (end == text || *end || !(parsed >= min && parsed <= max))
		return error_set(EINVAL, "%s: '%s' is not a number from %g to %g", keyword, text,
				 min, max);
	*value = parsed;
	return 0;
}
