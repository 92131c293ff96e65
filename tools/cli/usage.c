#include <stdio.h>
#include <string.h>

#include "tools/cli/cli.h"

#define LINE_WIDTH 80
#define KEYWORD_WIDTH 24

static void print_usage_line(const struct cli_object *object, const struct cli_verb *verb)
{
	int column = fprintf(stderr, "Usage: stalldx %s", object->name);

	if (verb->alias)
		column += fprintf(stderr, " { %s | %s }", verb->name, verb->alias);
	else if (verb->name)
		column += fprintf(stderr, " %s", verb->name);
	if (verb->operands)
		column += fprintf(stderr, " %s", verb->operands);
	for (const struct cli_keyword *each = verb->keywords; each && each->name; each++) {
		if (column + strlen(each->name) + strlen(each->value) + 4 > LINE_WIDTH)
			column = fprintf(stderr, "\n%14s", "");
		column += fprintf(stderr, each->required ? " %s %s" : " [%s %s]", each->name,
				  each->value);
	}
	fputc('\n', stderr);
}

static void print_object_help(const struct cli_object *object)
{
	fprintf(stderr, "stalldx %s: %s\n", object->name, object->summary);
	for (const struct cli_verb *verb = object->verbs; verb->run; verb++) {
		fputc('\n', stderr);
		print_usage_line(object, verb);
		if (verb->help)
			fprintf(stderr, "    %s\n", verb->help);
		for (const struct cli_keyword *each = verb->keywords; each && each->name; each++) {
			int used = fprintf(stderr, "    %s %s", each->name, each->value);

			fprintf(stderr, "%*s  %s\n",
				used < KEYWORD_WIDTH ? KEYWORD_WIDTH - used : 0, "", each->help);
		}
	}
	if (object->description)
		fprintf(stderr, "\n%s\n", object->description);
}

void cli_print_help(const struct cli_object *object)
{
	if (object) {
		print_object_help(object);
		return;
	}
	fputs("Usage: stalldx [OPTIONS] OBJECT [VERB] [KEYWORD VALUE]...\n"
	      "       stalldx OBJECT help\n\n"
	      "Why is this host slow? Start with 'sudo stalldx diagnose'.\n\nOBJECT :=\n",
	      stderr);
	for (size_t i = 0; cli_objects[i]; i++)
		fprintf(stderr, "    %-10s %s\n", cli_objects[i]->name, cli_objects[i]->summary);
	fputs("\nOPTIONS := { -j|--json | -p|--pretty | -d|--debug | --socket PATH |\n"
	      "             -V|--version | -h|--help }\n\n"
	      "Any unambiguous prefix names an object, a verb or a keyword; scripts should\n"
	      "spell them out. Durations are 250ms, 5s, 10m, 2h.\n",
	      stderr);
}
