#include <ctype.h>

#include "tools/packaging/manual/manual.h"

static const char options[] =
	".SH OPTIONS\n"
	".TP\n.BR \\-j \", \" \\-\\-json\nPrint JSON. An error is an object on standard output.\n"
	".TP\n.BR \\-p \", \" \\-\\-pretty\nPrint indented JSON.\n"
	".TP\n.BR \\-d \", \" \\-\\-debug\nPrint more detail, with the messages of libbpf.\n"
	".TP\n.BI \\-\\-socket \" PATH\"\nThe Unix socket of the agent.\n"
	".TP\n.BR \\-V \", \" \\-\\-version\nPrint the version.\n"
	".TP\n.BR \\-h \", \" \\-\\-help\nPrint help on standard error.\n";

static const char overview[] =
	".SH NAME\nstalldx \\- tell what is slowing a Linux host, and who is causing it\n"
	".SH SYNOPSIS\n.B stalldx\n.RI [ OPTIONS \"] \" OBJECT \" [\" VERB \"] [\" \"KEYWORD "
	"VALUE\" ]...\n"
	".SH DESCRIPTION\n"
	"stalldx measures CPU, memory, disk and network stalls with eBPF, and names the fault, "
	"its\n"
	"evidence and its culprits. Start with\n.BR \"sudo stalldx diagnose\" .\n"
	".PP\nAny unambiguous prefix names an object, a verb or a keyword; scripts should spell\n"
	"them out. An object without a verb runs its first. Durations are 250ms, 5s, 10m, 2h.\n";

static const char files[] = ".SH FILES\n"
			    ".TP\n.I /etc/stalldx/stalldx.conf\nThe agent's settings; optional.\n"
			    ".TP\n.I /var/lib/stalldx\nIts history.\n"
			    ".TP\n.I /run/stalldx/stalldx.sock\nIts socket.\n";

/* Write text so that roff prints it as it is. An empty line parts paragraphs. */
static void put_text(FILE *out, const char *text)
{
	fputs("\\&", out);
	for (; *text; text++) {
		if (text[0] == '\n' && text[1] == '\n')
			fputs("\n.PP", out);
		else if (*text == '\n')
			fputs(text[1] == ' ' ? "\n.br\n\\&" : "\n\\&", out);
		else if (*text == '\\')
			fputs("\\e", out);
		else if (*text == '-')
			fputs("\\-", out);
		else if (*text == '\'')
			fputs("\\(aq", out);
		else
			fputc(*text, out);
	}
}

static void put_line(FILE *out, const char *text)
{
	put_text(out, text);
	fputc('\n', out);
}

static void put_styled(FILE *out, char font, const char *text)
{
	fprintf(out, "\\f%c", font);
	put_text(out, text);
	fputs("\\fR", out);
}

static void put_keyword(FILE *out, const struct cli_keyword *keyword)
{
	put_styled(out, 'B', keyword->name);
	fputs("\\ ", out);
	put_styled(out, 'I', keyword->value);
}

static void put_usage(FILE *out, const struct cli_object *object, const struct cli_verb *verb)
{
	fprintf(out, ".HP\n\\fBstalldx %s", object->name);
	if (verb->name)
		fprintf(out, " %s", verb->name);
	if (verb->alias)
		fprintf(out, "\\fR|\\fB%s", verb->alias);
	fputs("\\fR\n", out);
	if (verb->operands) {
		put_styled(out, 'I', verb->operands);
		fputc('\n', out);
	}
	for (const struct cli_keyword *each = verb->keywords; each && each->name; each++) {
		fputs(each->required ? "" : "[", out);
		put_keyword(out, each);
		fputs(each->required ? "\n" : "]\n", out);
	}
}

static void put_verb(FILE *out, const struct cli_object *object, const struct cli_verb *verb)
{
	fprintf(out, ".SS %s %s\n", object->name, verb->name ? verb->name : "");
	put_line(out, verb->help ? verb->help : object->summary);
	for (const struct cli_keyword *each = verb->keywords; each && each->name; each++) {
		fputs(".TP\n", out);
		put_keyword(out, each);
		fputc('\n', out);
		put_line(out, each->help);
	}
}

static void put_object(FILE *out, const struct cli_object *object)
{
	fprintf(out, ".SH NAME\nstalldx\\-%s \\- ", object->name);
	put_line(out, object->summary);
	fputs(".SH SYNOPSIS\n", out);
	for (const struct cli_verb *verb = object->verbs; verb->run; verb++)
		put_usage(out, object, verb);
	if (object->description) {
		fputs(".SH DESCRIPTION\n", out);
		put_line(out, object->description);
	}
	fputs(".SH COMMANDS\n", out);
	for (const struct cli_verb *verb = object->verbs; verb->run; verb++)
		put_verb(out, object, verb);
	fprintf(out, "%s.SH EXIT STATUS\n%d if the command itself fails.\n", options,
		object->failure_status ? object->failure_status : CLI_FAILURE);
	fputs(".SH SEE ALSO\n.BR stalldx (8)\n", out);
}

static void put_tool(FILE *out)
{
	fprintf(out, "%s.SH OBJECTS\n", overview);
	for (size_t i = 0; cli_objects[i]; i++) {
		fprintf(out, ".TP\n.BR stalldx\\-%s (8)\n", cli_objects[i]->name);
		put_line(out, cli_objects[i]->summary);
	}
	fprintf(out, "%s%s", options, files);
}

void write_man_page(FILE *out, const struct cli_object *object)
{
	fputs(object ? ".TH STALLDX\\-" : ".TH STALLDX", out);
	for (const char *letter = object ? object->name : ""; *letter; letter++)
		fputc(toupper((unsigned char)*letter), out);
	fputs(" 8 \"\" \"stalldx " STALLDX_VERSION "\"\n.nh\n.ad l\n", out);
	if (object)
		put_object(out, object);
	else
		put_tool(out);
}
