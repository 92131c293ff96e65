/*
 * The command line: OBJECT [VERB] [OPERAND]... [KEYWORD VALUE]...
 *
 * Each file objects/NAME.c defines `const struct cli_object NAME_object`. The parser, the help,
 * the completion and the man pages all read those tables.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/json.h"

#define CLI_FAILURE 255
#define CLI_MAX_WORDS 64

/*
 * The placeholder also says what a command does with a path, for cli_check_outputs(): it writes
 * one that starts with OUT, and reads one that starts with FILE or MODEL, or is DIR. A placeholder
 * with a comma is a list, and an output whose placeholder offers .db adds to a store of that name.
 */
struct cli_keyword {
	const char *name;
	const char *value; /* the placeholder in usage lines, such as "FILE" or "tan|gbdt" */
	const char *help;
	bool required;
};

struct cli_args;

struct cli_verb {
	const char *name;     /* NULL in an object that is a command by itself */
	const char *alias;    /* optional */
	const char *operands; /* optional, such as "ID NAME" or "[NAME]" */
	const char *help;
	const struct cli_keyword *keywords; /* optional; ends with an empty entry */
	/* Returns the exit status, or a negative errno whose message the caller prints. */
	int (*run)(const struct cli_args *args);
};

struct cli_object {
	const char *name;
	const char *summary;	      /* one line */
	const char *description;      /* optional paragraphs for the help and the man page */
	const struct cli_verb *verbs; /* the first is the default; ends with an empty entry */
	int failure_status;	      /* optional, in place of CLI_FAILURE */
	const char *failure_heading;  /* optional: errors also go to standard output, after this */
};

struct cli_args {
	const char *operands[CLI_MAX_WORDS];
	size_t operand_count;
	const struct cli_keyword *keywords;
	const char *values[CLI_MAX_WORDS]; /* beside keywords */
};

struct cli_options {
	bool json;
	bool pretty;
	bool debug;
	const char *socket; /* NULL unless given */
};

extern struct cli_options cli_options;
extern const struct cli_object *const cli_objects[]; /* ends with NULL */

/* Run a whole command line and return its exit status. */
int cli_main(int argc, char **argv);

/* Match `words` against a verb's operands and keywords. */
int cli_parse(const struct cli_verb *verb, char **words, size_t count, struct cli_args *args);

/* Refuse an output that is, by any name, an input, another output or a store. */
int cli_check_outputs(const struct cli_args *args);

/*
 * The index of the one name that `word` is or begins. `kind` names the list in the error, which
 * gives the choices.
 */
int cli_match(const char *word, const char *const *names, size_t count, const char *kind);

/* A keyword's value, or NULL if it was not given. */
const char *cli_text(const struct cli_args *args, const char *keyword);

/* These leave the result alone if the keyword was not given, so preset it to the default. */
int cli_duration(const struct cli_args *args, const char *keyword, double *seconds);
int cli_integer(const struct cli_args *args, const char *keyword, long min, long max, long *value);
int cli_number(const struct cli_args *args, const char *keyword, double min, double max,
	       double *value);

/* Print one JSON value and release it. NULL is reported as lack of memory. */
int cli_print_json(json_t *value);

/* The same on one line whatever -p says, flushed: a record of a stream. */
int cli_print_json_line(json_t *value);

/* End an action that has no output: `null` under -j. */
int cli_done(void);

/* Show the current error message as the output mode requires. */
void cli_print_error(void);

/* A printable remark on standard error. */
void cli_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Help on standard error for one object, or for the tool if `object` is NULL. */
void cli_print_help(const struct cli_object *object);
