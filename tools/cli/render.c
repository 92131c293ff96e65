#include "tools/cli/render.h"

#include <math.h>
#include <string.h>
#include <time.h>

#include "agent/features/features.h"
#include "model/base/error.h"
#include "model/base/text.h"
#include "tools/cli/cli.h"

#define PARTIES_SHOWN 3
#define SMALLEST_SHARE_SHOWN 0.05

static const char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static double number_of(const json_t *object, const char *key)
{
	const json_t *number = json_object_get(object, key);

	return json_is_number(number) ? json_number_value(number) : NAN;
}

char *render_evidence(char *out, size_t size, const json_t *evidence)
{
	const char *name = text_of(evidence, "feature");
	int feature = feature_find(name);
	char words[256];

	snprintf(words, sizeof(words), "%s %s", feature < 0 ? name : feature_infos[feature].label,
		 WITH_UNIT(number_of(evidence, "value"), text_of(evidence, "unit")));
	return text_printable(out, size, words);
}

static void render_evidence_list(FILE *out, const char *heading, const json_t *list)
{
	const json_t *evidence;
	char words[256];
	size_t i;

	if (!json_array_size(list))
		return;
	fprintf(out, "    %-9s ", heading);
	json_array_foreach(list, i, evidence)
		fprintf(out, "%s%s", i ? ", " : "",
			render_evidence(words, sizeof(words), evidence));
	fputc('\n', out);
}

static void render_party(FILE *out, const char *heading, const json_t *party, bool waits)
{
	double processes = number_of(party, "processes"), pid = number_of(party, "pid");
	double stalled = number_of(party, "stalled");
	const char *comm = text_of(party, "comm"), *cgroup = text_of(party, "cgroup");

	fprintf(out, "    %-9s %s", heading, *comm ? PRINTABLE(comm) : "(no process)");
	if (processes > 1)
		fprintf(out, " (%.0f%s processes)", processes, processes >= 32 ? " or more" : "");
	else if (pid > 0)
		fprintf(out, " %.0f", pid);
	if (*cgroup)
		fprintf(out, "  %s", PRINTABLE(cgroup));
	if (waits && stalled <= 1)
		fprintf(out, "  waited %s of the time\n", WITH_UNIT(stalled, "share"));
	else if (waits && stalled > 1)
		fprintf(out, "  waited %s for every second\n", WITH_UNIT(stalled, "s"));
	else
		fprintf(out, "  %s of the %s\n", WITH_UNIT(number_of(party, "share"), "share"),
			waits ? "harm" : "use");
}

static void render_parties(FILE *out, const char *heading, const json_t *parties, bool waits)
{
	const json_t *party;
	size_t i;

	json_array_foreach(parties, i, party)
		if (!i || (i < PARTIES_SHOWN && number_of(party, "share") >= SMALLEST_SHARE_SHOWN))
			render_party(out, heading, party, waits);
}

void render_fault(FILE *out, const json_t *fault)
{
	fprintf(out, "%s  %s  p %.2f  %s\n", PRINTABLE(text_of(fault, "name")),
		PRINTABLE(text_of(fault, "severity")), number_of(fault, "probability"),
		PRINTABLE(text_of(fault, "where")));
	fprintf(out, "    %s\n", PRINTABLE(text_of(fault, "summary")));
	render_evidence_list(out, "evidence", json_object_get(fault, "evidence"));
	render_parties(out, "culprit", json_object_get(fault, "culprits"), false);
	render_parties(out, "victim", json_object_get(fault, "victims"), true);
	fprintf(out, "    %-9s %s\n", "next", PRINTABLE(text_of(fault, "advice")));
}

/* Faults that are out for the same reason share a line. */
static void render_not_assessed(FILE *out, const json_t *list)
{
	const json_t *entry, *other;
	size_t i, j;

	json_array_foreach(list, i, entry) {
		const char *reason = text_of(entry, "reason");
		size_t named = 0;

		json_array_foreach(list, j, other) {
			if (strcmp(text_of(other, "reason"), reason) != 0)
				continue;
			if (j < i)
				break;
			fprintf(out, "%s%s", named++ ? ", " : "not assessed  ",
				PRINTABLE(text_of(other, "name")));
		}
		if (named)
			fprintf(out, "\n    %s\n", PRINTABLE(reason));
	}
}

void render_verdict(FILE *out, const json_t *verdict)
{
	const json_t *faults = json_object_get(verdict, "faults"), *fault;
	const json_t *stall = json_object_get(verdict, "stall");
	double probability = number_of(stall, "probability");
	size_t i;

	json_array_foreach(faults, i, fault) {
		render_fault(out, fault);
		fputc('\n', out);
	}
	if (!json_array_size(faults))
		fputs("normal\n    No fault holds among those assessed.\n\n", out);
	if (!isnan(probability))
		fprintf(out, "stall  p %.2f  work is %sbeing held up\n", probability,
			probability > 0.5 ? "" : "not ");
	if (probability > 0.5)
		render_evidence_list(out, "evidence", json_object_get(stall, "attributed"));
	render_not_assessed(out, json_object_get(verdict, "not_assessed"));
}

void render_verdict_line(FILE *out, const json_t *verdict)
{
	const json_t *faults = json_object_get(verdict, "faults"), *fault;
	size_t i;

	if (!json_array_size(faults))
		fputs("normal", out);
	json_array_foreach(faults, i, fault) {
		const char *where = text_of(fault, "where");

		fprintf(out, "%s%s (%s%s%s)", i ? ", " : "", PRINTABLE(text_of(fault, "name")),
			PRINTABLE(text_of(fault, "severity")), *where ? ", " : "",
			PRINTABLE(where));
	}
}

int render_stream_line(json_t *observation)
{
	double stall = number_of(json_object_get(observation, "stall"), "probability");
	double seconds = number_of(observation, "time");
	time_t whole = isnan(seconds) ? 0 : seconds;
	char clock[16] = "--:--:--";
	struct tm local;

	if (cli_options.json)
		return cli_print_json_line(observation);
	if (!isnan(seconds) && localtime_r(&whole, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	printf(isnan(stall) ? "%s  stall    -  " : "%s  stall %.2f  ", clock, stall);
	render_verdict_line(stdout, observation);
	puts(json_is_true(json_object_get(observation, "gap")) ? "  (after a gap)" : "");
	json_decref(observation);
	return fflush(stdout) ? error_from_errno("cannot write the output") : 0;
}
