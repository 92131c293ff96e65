#include <string.h>

#include "tools/cli/live.h"
#include "tools/cli/render.h"
#include "util/error.h"
#include "util/text.h"

enum plugin_status {
	PLUGIN_OK,
	PLUGIN_WARNING,
	PLUGIN_CRITICAL,
	PLUGIN_UNKNOWN
};

static enum plugin_status status_of(const json_t *diagnosis)
{
	const json_t *faults = json_object_get(diagnosis, "faults"), *fault;
	size_t i;

	json_array_foreach(faults, i, fault)
		if (!strcmp(json_string_value(json_object_get(fault, "severity")),
			    severity_name(SEVERITY_HIGH)))
			return PLUGIN_CRITICAL;
	return json_array_size(faults) ? PLUGIN_WARNING : PLUGIN_OK;
}

/* In a plugin's output a bar starts the performance data, so no outside name may bring one. */
static int print_status_line(enum plugin_status status, const json_t *diagnosis)
{
	static const char *const names[] = { "OK", "WARNING", "CRITICAL" };
	const json_t *stall = json_object_get(json_object_get(diagnosis, "stall"), "probability");
	const json_t *skipped = json_object_get(diagnosis, "not_assessed"), *fault;
	size_t i;
	char line[4096] = "";
	FILE *text = fmemopen(line, sizeof(line) - 1, "w");

	if (!text)
		return error_no_memory();
	render_verdict_line(text, diagnosis);
	json_array_foreach(skipped, i, fault)
		fprintf(text, "%s%s", i ? ", " : ": ", PRINTABLE(json_text_at(fault, "name")));
	fclose(text);
	for (char *bar = line; (bar = strchr(bar, '|'));)
		*bar = '!';
	printf("STALLDX %s: %s | faults=%zu", names[status], line,
	       json_array_size(json_object_get(diagnosis, "faults")));
	if (json_is_number(stall))
		printf(" stall=%.3f;;;0;1", json_number_value(stall));
	putchar('\n');
	return 0;
}

static int check(const struct cli_args *args)
{
	json_t *diagnosis = live_diagnose(args);
	enum plugin_status status;
	int err;

	if (!diagnosis)
		return -EIO;
	json_object_del(diagnosis, "folded");
	status = status_of(diagnosis);
	err = cli_options.json ? cli_print_json(json_incref(diagnosis))
			       : print_status_line(status, diagnosis);
	json_decref(diagnosis);
	return err ? err : (int)status;
}

static const struct cli_keyword keywords[] = {
	DIAGNOSIS_DURATION_KEYWORD, INTERVAL_KEYWORD, MODEL_KEYWORD, STACKS_KEYWORD, { 0 },
};

static const struct cli_verb verbs[] = {
	{ .keywords = keywords, .run = check },
	{ 0 },
};

const struct cli_object check_object = {
	.name = "check",
	.summary = "diagnose as a monitoring plugin: one line and an exit status",
	.description =
		"Exits 0 if no fault holds, 1 if the worst is of low or medium severity, 2 if it\n"
		"is high, and 3 if the host could not be diagnosed.",
	.verbs = verbs,
	.failure_status = PLUGIN_UNKNOWN,
	/* Monitoring systems show standard output alone. */
	.failure_heading = "STALLDX UNKNOWN",
};
