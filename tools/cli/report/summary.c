/* The top of the report: what happened, in words. */
#include <string.h>

#include "tools/cli/render.h"
#include "tools/cli/report/page.h"
#include "tools/cli/report/report.h"
#include "tools/cli/source.h"
#include "tools/cli/view/period.h"

#define OBJECTIVE_CARDS_MAX 5

static bool any_assessed(const struct digest *digest)
{
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (!isnan(digest__probability(digest, fault)))
			return true;
	return false;
}

static const char *missed_objective(const struct strip *strip)
{
	for (size_t i = 0; i < strip->objective_count; i++)
		for (enum blame blame = BLAME_CPU; blame < BLAME_COUNT; blame++)
			if (strip->objectives[i].intervals[blame])
				return strip->objectives[i].name;
	return NULL;
}

static void write_headline(FILE *out, const struct digest *digest)
{
	const json_t *first = digest->cards->fault;
	const char *missed = missed_objective(digest->strip);
	size_t others = digest->card_count - 1;

	if (!digest->card_count) {
		fputs("<h1>", out);
		if (missed)
			fprintf(out, "%s missed its objective. ", HTML(missed));
		fprintf(out, "No host fault %s in %s</h1>\n",
			any_assessed(digest) ? "held" : "could be assessed",
			PERIOD(digest->summary->seconds));
		return;
	}
	fprintf(out, "<h1>%s on %s for %s", HTML(json_text_at(first, "name")),
		HTML(json_text_at(first, "where")), PERIOD(json_number_at(first, "seconds")));
	if (others)
		fprintf(out, ", and %zu other fault%s", others, others > 1 ? "s" : "");
	fputs("</h1>\n", out);
}

static void write_evidence(FILE *out, const char *term, const json_t *list)
{
	const json_t *evidence;
	char words[256];
	size_t i;

	if (json_array_size(list))
		fprintf(out, "<dt>%s<dd>", term);
	json_array_foreach(list, i, evidence)
		fprintf(out, "%s%s", i ? ", " : "",
			HTML(render_evidence(words, sizeof(words), evidence)));
}

static void write_stack(FILE *out, const json_t *stack)
{
	char text[512];

	if (*render_stack(text, sizeof(text), stack))
		fprintf(out, "<dt>stack<dd>%s\n", HTML(text));
}

static void write_party(FILE *out, const char *term, const json_t *party, bool waits)
{
	const char *cgroup = json_text_at(party, "cgroup");

	if (party)
		fprintf(out, "<dt>%s<dd><b>%s</b>, %s <small>%s%s</small>\n", term,
			HTML(PARTY_NAME(party)), PARTY_AMOUNT(party, waits),
			*cgroup ? "cgroup " : "", HTML(cgroup));
}

static void write_fault_card(FILE *out, const struct digest *digest, const json_t *fault)
{
	const char *severity = severity_name(severity_find(json_text_at(fault, "severity")));
	bool several_days =
		strcmp(CLOCK("%F", digest->strip->since), CLOCK("%F", digest->strip->until));
	const char *format = several_days ? "%b %d %T" : "%T";

	fprintf(out,
		"<section class=\"card %s\"><h3><span class=badge>%s</span> %s "
		"<small>%s &middot; p %.2f &middot; %s to %s",
		severity, severity, HTML(json_text_at(fault, "name")),
		HTML(json_text_at(fault, "where")), json_number_at(fault, "probability"),
		CLOCK(format, json_number_at(fault, "start")),
		CLOCK(format, json_number_at(fault, "end")));
	if (json_number_at(fault, "episodes") > 1)
		fprintf(out, " &middot; %.0f times, %s in all", json_number_at(fault, "episodes"),
			PERIOD(json_number_at(fault, "seconds")));
	if (!digest->incident)
		fprintf(out, " &middot; incident %.0f", json_number_at(fault, "incident"));
	fprintf(out, "</small></h3>\n<p>%s</p><dl>\n", HTML(json_text_at(fault, "summary")));
	if (*json_text_at(fault, "caused_by"))
		fprintf(out, "<dt>cause<dd>%s\n", HTML(json_text_at(fault, "caused_by")));
	write_evidence(out, "evidence", json_object_get(fault, "evidence"));
	write_party(out, "culprit", json_array_get(json_object_get(fault, "culprits"), 0), false);
	write_party(out, "victim", render_main_victim(fault), true);
	write_stack(out, json_object_get(fault, "stack"));
	fprintf(out, "<dt>next<dd>%s</dl></section>\n", HTML(json_text_at(fault, "advice")));
}

static void write_objective_card(FILE *out, const json_t *incident, const json_t *objective)
{
	const json_t *cleared = json_object_get(objective, "exonerated"), *resource;
	size_t i;

	fprintf(out,
		"<section class=\"card plain\"><h3><span class=badge>service</span> %s "
		"<small>missed its objective &middot; incident %.0f &middot; %s</small></h3>\n"
		"<p>%s</p><dl>\n",
		HTML(json_text_at(objective, "name")), json_number_at(incident, "id"),
		LOCAL_TIME(json_number_at(incident, "start")),
		HTML(json_text_at(objective, "summary")));
	write_evidence(out, "metrics", json_object_get(objective, "attributed"));
	json_array_foreach(cleared, i, resource)
		if (json_is_string(resource))
			fprintf(out, "%s%s", i ? ", " : "<dt>cleared<dd>",
				HTML(json_string_value(resource)));
	fputs("</dl></section>\n", out);
}

/* The latest few; the list of incidents has the rest. */
static void write_objective_cards(FILE *out, const json_t *incidents)
{
	size_t written = 0;

	for (size_t i = json_array_size(incidents); i-- > 0 && written < OBJECTIVE_CARDS_MAX;) {
		const json_t *incident = json_array_get(incidents, i), *objective;
		size_t j;

		json_array_foreach(json_object_get(incident, "slo"), j, objective) {
			write_objective_card(out, incident, objective);
			written++;
		}
	}
}

void report_summary(FILE *out, const struct digest *digest)
{
	fprintf(out, "<header>stalldx report%s%s", *digest->host ? " &middot; " : "",
		HTML(digest->host));
	fprintf(out, " &middot; %s to %s %s", LOCAL_TIME(digest->strip->since),
		LOCAL_TIME(digest->strip->until), HTML(CLOCK("%Z", digest->strip->until)));
	if (digest->incident)
		fprintf(out, " &middot; incident %ld</header>\n", digest->incident);
	else
		fprintf(out, " &middot; %zu samples, %s of the time in a fault</header>\n",
			digest->summary->samples,
			WITH_UNIT(digest->summary->faulty_seconds / digest->summary->seconds,
				  "share"));
	write_headline(out, digest);
	for (size_t i = 0; i < digest->card_count; i++)
		write_fault_card(out, digest, digest->cards[i].fault);
	write_objective_cards(out, digest->incidents);
}
