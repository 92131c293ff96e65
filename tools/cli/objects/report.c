#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/cli/report/report.h"
#include "tools/cli/source.h"
#include "util/array.h"
#include "util/atomic_file.h"
#include "util/error.h"

#define RECORDING_NAMES "*.@(csv|tsv|db)?(.gz)?(.aside-+([0-9]))"

/* `file` is the output here and the input of `replay`, so a slip must not cost a recording. */
static int check_output(const char *path)
{
	struct stat output;

	if (!stat(path, &output) && S_ISREG(output.st_mode) &&
	    !fnmatch(RECORDING_NAMES, path, FNM_EXTMATCH | FNM_CASEFOLD))
		return error_set(EEXIST,
				 "%s is a recording, and the report would replace it; write "
				 "'report file OUT.html data %s'",
				 path, path);
	return 0;
}

static struct report *read_report(const struct cli_args *args, struct source *source)
{
	const char *id = cli_text(args, "incident");
	struct report *report = NULL;
	struct span span = ALL_TIME;
	json_t *incident;

	if (!id)
		return cli_span(args, &span) ? NULL : report__read(source, span, NULL);
	if (cli_text(args, "since") || cli_text(args, "until")) {
		error_set(EINVAL, "give either 'incident' or 'since' and 'until'");
		return NULL;
	}
	incident = cli_incident(source, id);
	if (incident)
		report = report__read(source, span, incident);
	json_decref(incident);
	return report;
}

static int print_outcome(const char *path, const struct report *report)
{
	const struct digest *digest = report->digest;

	if (!cli_options.json || !strcmp(path, "-"))
		return 0;
	return cli_print_json(json_pack(
		"{so so so sI so}", "file", json_text(path), "since",
		json_time(digest->strip->since), "until", json_time(digest->strip->until),
		"samples", (json_int_t)digest->summary->samples, "faults", report__faults(report)));
}

/* 1 for Markdown, 0 for HTML. */
static int wants_markdown(const struct cli_args *args, const char *path)
{
	static const char *const formats[] = { "html", "markdown" };
	const char *format = cli_text(args, "format");

	return format ? cli_match(format, formats, ARRAY_SIZE(formats), "format")
		      : path_has_extension(path, ".md") || path_has_extension(path, ".markdown");
}

static int run_report(const struct cli_args *args)
{
	const char *path = cli_text(args, "file");
	int markdown = wants_markdown(args, path), err;
	struct source *source = markdown < 0 || check_output(path) ? NULL : cli_open_source(args);
	struct report *report = source ? read_report(args, source) : NULL;

	cli_close_source(source);
	if (!report)
		return -EIO;
	err = markdown ? report__write_markdown(report, path) : report__write_html(report, path);
	err = err ?: print_outcome(path, report);
	report__free(report);
	return err;
}

static const struct cli_keyword keywords[] = {
	{ "file", "OUT", "the file to write: .html, .md, or - for standard output", true },
	{ "incident", "ID", "one incident, or 'last', with the time around it", false },
	{ "format", "html|markdown", "whatever the file's name says", false },
	SPAN_KEYWORDS,
	SOURCE_KEYWORDS,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .keywords = keywords, .run = run_report },
	{ 0 },
};

const struct cli_object report_object = {
	.name = "report",
	.summary = "write an incident, a period or a recording as HTML or Markdown",
	.description = "The page has no script and fetches nothing, so it can be attached to a\n"
		       "post-mortem. Markdown is for pasting into a ticket. With no incident and "
		       "no times,\n"
		       "a report covers all that the source holds.",
	.verbs = verbs,
};
