/* The sections of the report that are tables. */
#include "agent/core/incidents/incidents.h"
#include "tools/cli/render.h"
#include "tools/cli/report/page.h"
#include "tools/cli/report/sections.h"
#include "tools/cli/source.h"
#include "tools/cli/view/incident_words.h"
#include "tools/cli/view/period.h"

#define SHARE_BAR_PIXELS 60

static void write_party_rows(FILE *out, const json_t *incident, const json_t *fault, bool waits)
{
	const json_t *parties = json_object_get(fault, waits ? "victims" : "culprits");

	for (size_t i = 0; i < render_parties_shown(parties); i++) {
		const json_t *party = json_array_get(parties, i);
		const char *children = NAME_LIST(json_object_get(party, "children"));

		fprintf(out,
			"<tr><td>%s<td>%s<td>%s<td class=long><b>%s</b> <small>%s%s%s</small><td "
			"class=whole>"
			"<span class=\"bar %s\" style=\"width:%.0fpx\"></span>%s\n",
			CLOCK(incident_clock(incident), json_number_at(fault, "start")),
			HTML(json_text_at(fault, "name")), waits ? "victim" : "culprit",
			HTML(PARTY_NAME(party)), HTML(PARTY_HOME(party)),
			*children ? " through " : "", HTML(children),
			waits ? "calm" : HTML(json_text_at(fault, "severity")),
			SHARE_BAR_PIXELS * fmin(json_number_at(party, "share"), 1),
			PARTY_AMOUNT(party, waits));
	}
}

/* The cards name the first culprit and the main victim, so a table of only those adds nothing. */
void report_parties(FILE *out, const struct digest *digest)
{
	const json_t *fault;
	bool more = false;
	size_t i;

	json_array_foreach(digest->faults, i, fault)
		more |= render_parties_shown(json_object_get(fault, "culprits")) > 1 ||
			render_parties_shown(json_object_get(fault, "victims")) > 1;
	if (!more)
		return;
	page_section(out, "Culprits and victims",
		     "Who used the resource and who waited for it, while each fault held.");
	page_table(out, "From|Fault|Role|Who|Part");
	json_array_foreach(digest->faults, i, fault) {
		write_party_rows(out, digest->incident, fault, false);
		write_party_rows(out, digest->incident, fault, true);
	}
	page_table_end(out);
}

void report_attributions(FILE *out, const struct digest *digest, const char *objective)
{
	char remark[sizeof(OBJECTIVE_PREFIX) + EXTRA_NAME_MAX];
	const json_t *metric;
	const char *name;
	json_t *metrics;

	snprintf(remark, sizeof(remark), OBJECTIVE_PREFIX "%s", objective);
	metrics = json_object_get(digest->summary->attributions, remark);
	if (!json_object_size(metrics))
		return;
	page_table(out, "Attributed metric|Resource|#Violations|#Value in the last of them");
	json_object_foreach(metrics, name, metric)
		fprintf(out, "<tr><td>%s<td>%s<td class=n>%.0f<td class=n>%s\n", HTML(name),
			HTML(json_text_at(metric, "resource")),
			json_number_at(metric, "violations"),
			HTML(WITH_UNIT(json_number_at(metric, "value"),
				       json_text_at(metric, "unit"))));
	page_table_end(out);
}

static void write_incident_row(FILE *out, const json_t *incident)
{
	const char *severity = severity_name(severity_find(json_text_at(incident, "severity")));
	const json_t *cause = json_array_get(json_object_get(incident, "findings"), 0), *objective;
	const json_t *culprit = json_array_get(json_object_get(cause, "culprits"), 0);
	json_t *effects = json_copy(json_object_get(incident, "faults"));
	size_t i;

	json_array_remove(effects, 0);
	fprintf(out,
		"<tr><td class=n>%ld<td class=whole>%s<td><span class=\"badge %s\">%s</span>"
		"<td class=long>%s",
		incident_id(incident), LOCAL_TIME(json_number_at(incident, "start")), severity,
		severity, HTML(HEADLINE(incident)));
	if (json_array_size(effects))
		fprintf(out, " <small>with %s</small>", HTML(NAME_LIST(effects)));
	json_array_foreach(cause ? json_object_get(incident, "slo") : NULL, i, objective)
		fprintf(out, " <small>%s missed its objective</small>",
			HTML(json_text_at(objective, "name")));
	if (*json_text_at(incident, "label") || *json_text_at(incident, "note"))
		fprintf(out, "<br><b>%s</b> %s", HTML(json_text_at(incident, "label")),
			LONG_HTML(json_text_at(incident, "note")));
	fprintf(out, "<td class=whole>%s\n",
		json_array_size(json_object_get(cause, "by_culprit")) > 1 ? "several, in turn"
		: culprit ? HTML(PARTY_NAME(culprit))
			  : "");
	json_decref(effects);
}

void report_incidents(FILE *out, const struct report *report)
{
	size_t count = json_array_size(report->incidents);

	if (!count)
		return;
	page_section(out, "Incidents",
		     report->chapter_count < report->incident_count
			     ? "The gravest follow in full. For another, add <code>incident "
			       "ID</code> to the command."
			     : "Each follows in full, the gravest first.");
	page_table(out, "#ID|Start|Severity|What|Main culprit");
	for (size_t i = 0; i < count; i++)
		write_incident_row(out, json_array_get(report->incidents, i));
	page_table_end(out);
	if (count < report->incident_count)
		fprintf(out, "<p class=hint>%zu earlier incidents are not listed.</p>\n",
			report->incident_count - count);
}
