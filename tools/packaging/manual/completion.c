#include "tools/packaging/manual/manual.h"

static void put_quoted(FILE *out, const char *text)
{
	fputc('\'', out);
	for (; *text; text++) {
		if (*text == '\'')
			fputs("'\\'", out);
		fputc(*text, out);
	}
	fputs("'\n", out);
}

static void put_verb(FILE *out, const char *object, const char *name, const struct cli_verb *verb)
{
	fprintf(out, "  ['%s %s:operands']=", object, name);
	put_quoted(out, verb->operands ? verb->operands : "");
	fprintf(out, "  ['%s %s:keywords']='", object, name);
	for (const struct cli_keyword *each = verb->keywords; each && each->name; each++)
		fprintf(out, "%s ", each->name);
	fputs("'\n", out);
	for (const struct cli_keyword *each = verb->keywords; each && each->name; each++) {
		fprintf(out, "  ['%s %s %s:value']=", object, name, each->name);
		put_quoted(out, each->value);
	}
}

static void put_object(FILE *out, const struct cli_object *object)
{
	fprintf(out, "  ['%s:verbs']='", object->name);
	for (const struct cli_verb *verb = object->verbs; verb->run && verb->name; verb++)
		fprintf(out, "%s %s ", verb->name, verb->alias ? verb->alias : "");
	fputs("'\n", out);
	for (const struct cli_verb *verb = object->verbs; verb->run; verb++) {
		put_verb(out, object->name, verb->name ? verb->name : "", verb);
		if (verb->alias)
			put_verb(out, object->name, verb->alias, verb);
	}
}

void write_completion_tables(FILE *out)
{
	fputs("# Generated from the tables of the stalldx command line.\n"
	      "declare -gA _stalldx_grammar=(\n  [objects]='",
	      out);
	for (size_t i = 0; cli_objects[i]; i++)
		fprintf(out, "%s ", cli_objects[i]->name);
	fputs("'\n", out);
	for (size_t i = 0; cli_objects[i]; i++)
		put_object(out, cli_objects[i]);
	fputs(")\n", out);
}
