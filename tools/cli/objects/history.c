#include <string.h>

#include "agent/history/export.h"
#include "tools/cli/render.h"
#include "tools/cli/source.h"
#include "util/error.h"
#include "util/text.h"

static int print_line(void *count, const struct record *record)
{
	json_t *verdict = verdict__to_json(&record->verdict);

	++*(size_t *)count;
	if (record->sample.gap)
		puts("-- gap: a pause, a suspend or a clock step --");
	printf("%s  cpu %4s  stall p %.2f  ", LOCAL_TIME(record->sample.time),
	       WITH_UNIT(record->sample.features[FEATURE_cpu_busy], "share"),
	       record->verdict.stall_probability);
	render_verdict_line(stdout, verdict);
	json_decref(verdict);
	return putchar('\n') == EOF ? error_from_errno("cannot write the output") : 0;
}

/* The array is written as it is read: a week of samples would not fit in memory as JSON. */
static int print_element(void *count, const struct record *record)
{
	json_t *element = record__to_full_json(record);
	bool failed;

	if (!element)
		return error_no_memory();
	failed = putchar((*(size_t *)count)++ ? ',' : '[') == EOF ||
		 json_print(element, stdout,
			    JSON_OUTPUT | (cli_options.pretty ? JSON_INDENT(4) : JSON_COMPACT));
	json_decref(element);
	return failed ? error_from_errno("cannot write the output") : 0;
}

static int print_samples(struct source *source, struct span span)
{
	size_t count = 0;
	int err = source__scan(source, span, cli_options.json ? print_element : print_line, &count);

	if (cli_options.json && (count || !err))
		puts(count ? "]" : "[]");
	if (!err && !count && !cli_options.json && source__explain_nothing(source) == -ENODATA)
		cli_warn("%s", error_message());
	return err ?: fflush(stdout) ? error_from_errno("cannot write the output") : 0;
}

static int show(const struct cli_args *args)
{
	struct span span;
	int err = cli_span(args, &span);
	struct source *source = err ? NULL : cli_open_source(args);

	span.details = cli_options.debug;
	err = source ? print_samples(source, span) : -EIO;
	cli_close_source(source);
	return err;
}

static int export(const struct cli_args *args)
{
	const char *path = cli_text(args, "file");
	struct source *source;
	struct span span;
	long rows = cli_span(args, &span);

	if (rows)
		return rows;
	source = cli_open_source(args);
	rows = source ? source__export(source, span, path) : -EIO;
	cli_close_source(source);
	if (rows < 0 || !strcmp(path, "-"))
		return rows < 0 ? rows : 0;
	if (!cli_options.json)
		fprintf(stderr, "Exported %ld sample%s to %s\n", rows, rows == 1 ? "" : "s",
			PRINTABLE(path));
	return cli_done();
}

static const struct cli_keyword show_keywords[] = {
	SPAN_KEYWORDS,
	SOURCE_KEYWORDS,
	{ 0 },
};

static const struct cli_keyword export_keywords[] = {
	{ "file", "OUT", "the table to write: .csv, .csv.gz, or - for standard output", true },
	SPAN_KEYWORDS,
	SOURCE_KEYWORDS,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .name = "show",
	  .alias = "list",
	  .help = "each sample's verdict; with -j its features, and with -j -d its places too",
	  .keywords = show_keywords,
	  .run = show },
	{ .name = "export",
	  .help = "write the samples as a table, with the labels of their incidents",
	  .keywords = export_keywords,
	  .run = export },
	{ 0 },
};

const struct cli_object history_object = {
	.name = "history",
	.summary = "what the agent saw earlier",
	.description =
		"It asks the running agent, which adds what it has not written yet, or reads a\n"
		"state directory or a recording. Times without a zone are local.",
	.verbs = verbs,
};
