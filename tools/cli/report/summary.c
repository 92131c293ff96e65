/* The top of an incident's report: what happened, in words. */
#include "tools/cli/render.h"
#include "tools/cli/report/page.h"
#include "tools/cli/report/sections.h"
#include "tools/cli/view/incident_words.h"
#include "tools/cli/view/standings.h"

static void write_term(FILE *out, const char *term, const char *text)
{
	if (*text)
		fprintf(out, "<dt>%s<dd>%s\n", term, LONG_HTML(text));
}

static void write_party(FILE *out, const char *term, const json_t *party, bool waits)
{
	if (party)
		fprintf(out, "<dt>%s<dd><b>%s</b>, %s <small>%s</small>\n", term,
			HTML(PARTY_NAME(party)), PARTY_AMOUNT(party, waits),
			HTML(PARTY_HOME(party)));
}

static void write_fault_card(FILE *out, const json_t *incident, const json_t *fault)
{
	const char *severity = severity_name(severity_find(json_text_at(fault, "severity")));
	const char *cause = json_text_at(fault, "caused_by");
	char stack[WORDS_MAX];

	fprintf(out,
		"<section class=\"card %s%s\"><h3><span class=badge>%s</span> %s "
		"<small>%s &middot; p %.2f &middot; %s</small></h3>\n<p>%s</p><dl>\n",
		severity, *cause ? " effect" : "", severity, HTML(json_text_at(fault, "name")),
		HTML(json_text_at(fault, "where")), json_number_at(fault, "probability"),
		FAULT_TIMES(fault, incident), HTML(json_text_at(fault, "summary")));
	write_term(out, "cause", cause);
	write_term(out, "evidence", EVIDENCE_LIST(json_object_get(fault, "evidence")));
	write_party(out, "culprit", json_array_get(json_object_get(fault, "culprits"), 0), false);
	write_party(out, "victim", render_main_victim(fault), true);
	write_term(out, "stack",
		   render_stack(stack, sizeof(stack), json_object_get(fault, "stack")));
	if (json_number_at(fault, "seconds_left") >= 0)
		write_term(out, "time left", WITH_UNIT(json_number_at(fault, "seconds_left"), "s"));
	write_term(out, "next", json_text_at(fault, "advice"));
	fputs("</dl></section>\n", out);
}

static void write_objective_card(FILE *out, const struct digest *digest, const json_t *objective)
{
	json_t *cleared = standings_cleared(digest->summary, objective);

	fprintf(out,
		"<section class=\"card plain\"><h3><span class=badge>service</span> %s "
		"<small>missed its objective</small></h3>\n<p>%s</p><dl>\n",
		HTML(json_text_at(objective, "name")), HTML(json_text_at(objective, "summary")));
	write_term(out, "metrics", EVIDENCE_LIST(json_object_get(objective, "attributed")));
	write_term(out, "cleared", NAME_LIST(cleared));
	fputs("</dl></section>\n", out);
	json_decref(cleared);
}

static void write_chain(FILE *out, const json_t *incident)
{
	json_t *chain = incident_chain(incident), *link;
	size_t i;

	json_array_foreach(chain, i, link)
		fprintf(out, "%s<span>%s</span>", i ? " &rarr; " : "<p class=chain>",
			HTML(json_string_value(link)));
	if (json_array_size(chain))
		fputs("</p>\n", out);
	json_decref(chain);
}

void report_summary(FILE *out, const struct digest *digest)
{
	const json_t *incident = digest->incident, *each;
	size_t i;

	write_chain(out, incident);
	fputs("<dl>", out);
	write_term(out, "label", json_text_at(incident, "label"));
	write_term(out, "note", json_text_at(incident, "note"));
	fputs("</dl>\n", out);
	json_array_foreach(digest->faults, i, each)
		write_fault_card(out, incident, each);
	json_array_foreach(json_object_get(incident, "slo"), i, each)
		write_objective_card(out, digest, each);
}
