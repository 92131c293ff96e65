#include <string.h>
#include <sys/stat.h>

#include "tools/cli/report/report.h"
#include "tools/cli/source.h"
#include "util/array.h"
#include "util/atomic_file.h"
#include "util/error.h"

/* `file` is the output here and the input of `replay`, so a slip must not cost a recording. */
static int check_output(const char *path)
{
	static const char *const recordings[] = { ".csv", ".csv.gz", ".db" };
	struct stat output;
	bool is_recording = false;

	if (stat(path, &output) || !S_ISREG(output.st_mode))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(recordings); i++)
		is_recording |= path_has_extension(path, recordings[i]);
	if (is_recording)
		return error_set(EEXIST,
				 "%s is a recording, and the report would replace it; write "
				 "'report file OUT.html data %s'",
				 path, path);
	return 0;
}

static struct digest *read_digest(const struct cli_args *args, struct source *source)
{
	const char *id = cli_text(args, "incident");
	struct digest *digest = NULL;
	struct span span = ALL_TIME;
	json_t *incident;

	if (!id)
		return cli_span(args, &span) ? NULL : digest__read(source, span, NULL);
	if (cli_text(args, "since") || cli_text(args, "until")) {
		error_set(EINVAL, "give either 'incident' or 'since' and 'until'");
		return NULL;
	}
	incident = cli_incident(source, id);
	if (incident)
		digest = digest__read(source, span, incident);
	json_decref(incident);
	return digest;
}

static int print_outcome(const char *path, const struct digest *digest)
{
	json_t *faults;

	if (!cli_options.json || !strcmp(path, "-"))
		return 0;
	faults = json_array();
	for (size_t i = 0; i < digest->card_count; i++)
		json_array_append_new(faults, json_incref(digest->cards[i].fault));
	return cli_print_json(json_pack("{so so so sI so}", "file", json_text(path), "since",
					json_time(digest->strip->since), "until",
					json_time(digest->strip->until), "samples",
					(json_int_t)digest->summary->samples, "faults", faults));
}

static int report(const struct cli_args *args)
{
	const char *path = cli_text(args, "file");
	int err = check_output(path);
	struct source *source = err ? NULL : cli_open_source(args);
	struct digest *digest;

	if (!source)
		return -EIO;
	digest = read_digest(args, source);
	cli_close_source(source);
	err = digest ? report_write(path, digest) : -EIO;
	if (!err)
		err = print_outcome(path, digest);
	digest__free(digest);
	return err;
}

static const struct cli_keyword keywords[] = {
	{ "file", "OUT.html", "the HTML file to write", true },
	{ "incident", "ID", "one incident, or 'last', with the time around it", false },
	SPAN_KEYWORDS,
	SOURCE_KEYWORDS,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .keywords = keywords, .run = report },
	{ 0 },
};

const struct cli_object report_object = {
	.name = "report",
	.summary = "write an incident, a period or a recording as one HTML file",
	.description =
		"The page has no script and fetches nothing, so it can be attached to a\n"
		"post-mortem. With no incident and no times, it covers all that the source holds.",
	.verbs = verbs,
};
