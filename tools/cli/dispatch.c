#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "tools/cli/cli.h"
#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

#define OBJECT(name) extern const struct cli_object name##_object;
#include "cli_objects.def"
#undef OBJECT

const struct cli_object *const cli_objects[] = {
#define OBJECT(name) &name##_object,
#include "cli_objects.def"
#undef OBJECT
	NULL
};

struct cli_options cli_options;

struct command_line {
	char *words[CLI_MAX_WORDS];
	size_t count;
	bool help;
	bool version;
	const struct cli_object *object;
};

/* What getopt gives for an argument that is no flag, when its list starts with a dash. */
#define WORD 1

/* No flag is a digit, so `-05:00` and `-1` are words. */
static int next_flag(int argc, char **argv, const struct option *flags)
{
	if (optind < argc && argv[optind][0] == '-' && isdigit((unsigned char)argv[optind][1])) {
		optarg = argv[optind++];
		return WORD;
	}
	return getopt_long(argc, argv, "-:jpdVh", flags, NULL);
}

static int add_word(struct command_line *line, char *word)
{
	if (line->count == CLI_MAX_WORDS)
		return error_set(E2BIG, "more than %d words on the command line", CLI_MAX_WORDS);
	line->words[line->count++] = word;
	return 0;
}

/* Reads on past a bad flag, so that a later -j still shapes the error. */
static int parse_flags(int argc, char **argv, struct command_line *line)
{
	static const struct option flags[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "pretty", no_argument, NULL, 'p' },
		{ "debug", no_argument, NULL, 'd' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{ "socket", required_argument, NULL, 's' },
		{ 0 },
	};
	int flag, err = 0;

	optind = 0; /* makes getopt start afresh */
	while ((flag = next_flag(argc, argv, flags)) != -1) {
		cli_options.json |= flag == 'j' || flag == 'p';
		cli_options.pretty |= flag == 'p';
		cli_options.debug |= flag == 'd';
		line->version |= flag == 'V';
		line->help |= flag == 'h';
		if (flag == WORD)
			err = err ?: add_word(line, optarg);
		else if (flag == 's')
			cli_options.socket = optarg;
		else if (flag == ':')
			err = error_set(EINVAL, "--socket needs a path");
		else if (flag == '?' && !err)
			err = error_set(EINVAL,
					"unknown option '%s'; put -- before a value that starts "
					"with a dash",
					optopt ? (char[]){ '-', optopt, 0 } : argv[optind - 1]);
	}
	while (!err && optind < argc)
		err = add_word(line, argv[optind++]);
	return err;
}

static int find_object(const char *word, const struct cli_object **object)
{
	const char *names[ARRAY_SIZE(cli_objects)];
	size_t count = 0;
	int index;

	for (; cli_objects[count]; count++)
		names[count] = cli_objects[count]->name;
	index = cli_match(word, names, count, "command");
	if (index < 0)
		return index;
	*object = cli_objects[index];
	return 0;
}

/* Unlike find_object(), it leaves the error message alone. */
static const struct cli_object *object_named(const char *name)
{
	size_t i = 0;

	while (cli_objects[i] && strcmp(cli_objects[i]->name, name) != 0)
		i++;
	return cli_objects[i];
}

static bool is_keyword(const struct cli_verb *verb, const char *word)
{
	for (const struct cli_keyword *keyword = verb->keywords; keyword && keyword->name;
	     keyword++)
		if (!strcmp(keyword->name, word))
			return true;
	return false;
}

/* Returns how many words named the verb: none when the object's first verb is implied. */
static int find_verb(const struct cli_object *object, const char *word,
		     const struct cli_verb **verb)
{
	const struct cli_verb *verbs[CLI_MAX_WORDS];
	const char *names[CLI_MAX_WORDS];
	size_t count = 0;
	int index;

	*verb = object->verbs;
	if (!word || !object->verbs->name || is_keyword(object->verbs, word))
		return 0;
	for (const struct cli_verb *each = object->verbs; each->run; each++) {
		verbs[count] = each;
		names[count++] = each->name;
		if (each->alias) {
			verbs[count] = each;
			names[count++] = each->alias;
		}
	}
	index = cli_match(word, names, count, "verb");
	if (index < 0)
		return index;
	*verb = verbs[index];
	return 1;
}

static int show_help(const struct cli_object *object)
{
	if (!cli_options.json)
		cli_print_help(object);
	return cli_done();
}

static int run(struct command_line *line)
{
	const struct cli_verb *verb;
	struct cli_args args;
	int err, verb_words;

	if (line->version)
		return version_object.verbs->run(&(struct cli_args){ 0 });
	if (!line->count)
		return show_help(NULL);
	err = find_object(line->words[0], &line->object);
	if (err)
		return err;
	if (line->help || (line->count == 2 && !strcmp(line->words[1], "help")))
		return show_help(line->object);

	verb_words = find_verb(line->object, line->count > 1 ? line->words[1] : NULL, &verb);
	if (verb_words < 0)
		return verb_words;
	if (line->count == 3 && verb_words && !strcmp(line->words[2], "help"))
		return show_help(line->object);
	err = cli_parse(verb, line->words + 1 + verb_words, line->count - 1 - verb_words, &args);
	if (err)
		return error_set(-err, "%s (see 'stalldx %s help')", error_message(),
				 line->object->name);
	return cli_check_outputs(&args) ?: verb->run(&args);
}

int cli_main(int argc, char **argv)
{
	struct command_line line = { 0 };
	int status = parse_flags(argc, argv, &line);

	if (!status)
		status = run(&line);
	else if (line.count)
		line.object = object_named(line.words[0]);
	if (status >= 0 && fflush(stdout))
		status = error_from_errno("cannot write the output");
	if (status >= 0)
		return status;
	cli_print_error();
	if (line.object && line.object->failure_heading && !cli_options.json)
		printf("%s: %s\n", line.object->failure_heading, PRINTABLE(error_message()));
	return line.object && line.object->failure_status ? line.object->failure_status
							  : CLI_FAILURE;
}
