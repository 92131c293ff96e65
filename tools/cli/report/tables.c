/* The sections of the report that are tables. */
#include "tools/cli/render.h"
#include "tools/cli/report/page.h"
#include "tools/cli/report/report.h"
#include "tools/cli/source.h"
#include "tools/cli/view/period.h"

#define SHARE_BAR_PIXELS 80

static void write_party_rows(FILE *out, const json_t *fault, bool waits)
{
	const json_t *parties = json_object_get(fault, waits ? "victims" : "culprits");

	for (size_t i = 0; i < render_parties_shown(parties); i++) {
		const json_t *party = json_array_get(parties, i);

		fprintf(out,
			"<tr><td class=n>%.0f<td>%s<td>%s<td><b>%s</b><td>%s<td>"
			"<span class=\"bar %s\" style=\"width:%.0fpx\"></span>%s\n",
			json_number_at(fault, "incident"), HTML(json_text_at(fault, "name")),
			waits ? "victim" : "culprit", HTML(PARTY_NAME(party)),
			HTML(json_text_at(party, "cgroup")),
			waits ? "calm" : HTML(json_text_at(fault, "severity")),
			SHARE_BAR_PIXELS * fmin(json_number_at(party, "share"), 1),
			PARTY_AMOUNT(party, waits));
	}
}

void report_parties(FILE *out, const struct digest *digest)
{
	size_t parties = 0;

	if (!digest->card_count)
		return;
	for (size_t i = 0; i < digest->card_count; i++)
		parties += json_array_size(json_object_get(digest->cards[i].fault, "culprits")) +
			   json_array_size(json_object_get(digest->cards[i].fault, "victims"));
	page_section(out, "Culprits and victims",
		     parties ? "Who used the resource and who waited for it, over the whole of "
			       "each incident."
			     : "This source names no process. A table recording never does; a .db "
			       "does.");
	if (!parties)
		return;
	page_table(out, "#Incident|Fault|Role|Process|Cgroup|Part");
	for (size_t i = 0; i < digest->card_count; i++) {
		write_party_rows(out, digest->cards[i].fault, false);
		write_party_rows(out, digest->cards[i].fault, true);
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

static void write_ruled_out_row(FILE *out, const struct digest *digest, enum fault_id fault)
{
	const struct fault_info *info = fault_infos[fault];
	enum feature sign = info->inputs[0].feature;

	fprintf(out, "<tr><td>%s<td>%s", info->name, HTML(info->meaning));
	if (*digest->summary->not_assessed[fault])
		fprintf(out, "<br><small>Not assessed for part of the time: %s</small>",
			HTML(digest->summary->not_assessed[fault]));
	fprintf(out, "<td class=n>%.2f<td>", digest__probability(digest, fault));
	if (info->inputs[0].direction > 0 && !isnan(digest__peak(digest, sign)))
		fprintf(out, "%s %s", HTML(feature_infos[sign].label),
			WITH_UNIT(digest__peak(digest, sign), feature_infos[sign].unit));
	fputc('\n', out);
}

/* Under a blind spot a fault has a probability only in the odd sample in which it nearly holds. */
static bool mostly_assessed(const struct digest *digest, enum fault_id fault)
{
	return 2 * digest->summary->assessed[fault] > digest->summary->samples;
}

static size_t count_absent(const struct digest *digest, bool assessed)
{
	size_t count = 0;

	for (int fault = 0; fault < FAULT_COUNT; fault++)
		count += !digest__held(digest, fault) && assessed == mostly_assessed(digest, fault);
	return count;
}

static void write_not_assessed(FILE *out, const struct digest *digest)
{
	page_section(out, "Not assessed", "These were not measured, so they are not ruled out.");
	page_table(out, "Fault|Why");
	for (int fault = 0; fault < FAULT_COUNT; fault++) {
		if (!digest__held(digest, fault) && !mostly_assessed(digest, fault))
			fprintf(out, "<tr><td>%s<td>%s\n", fault_infos[fault]->name,
				HTML(digest->summary->not_assessed[fault]));
	}
	page_table_end(out);
}

void report_ruled_out(FILE *out, const struct digest *digest)
{
	if (count_absent(digest, true)) {
		page_section(
			out, "Ruled out",
			"These were assessed and never held. A fault has to last for more than a "
			"sample, so one high probability is not enough.");
		page_table(out, "Fault|Holds when|#Highest p|Highest reading");
		for (int fault = 0; fault < FAULT_COUNT; fault++)
			if (!digest__held(digest, fault) && mostly_assessed(digest, fault))
				write_ruled_out_row(out, digest, fault);
		page_table_end(out);
	}
	if (count_absent(digest, false))
		write_not_assessed(out, digest);
}

static void write_incident_row(FILE *out, const json_t *incident)
{
	double start = json_number_at(incident, "start"), end = json_number_at(incident, "end");
	const char *severity = json_text_at(incident, "severity");
	const json_t *item;
	size_t i;

	fprintf(out, "<tr><td class=n>%.0f<td>%s<td>%s<td><span class=\"badge %s\">%s</span><td>",
		json_number_at(incident, "id"), LOCAL_TIME(start),
		isnan(end) ? "still open" : PERIOD(end - start), HTML(severity), HTML(severity));
	json_array_foreach(json_object_get(incident, "faults"), i, item)
		if (json_is_string(item))
			fprintf(out, "%s%s", i ? ", " : "", HTML(json_string_value(item)));
	fprintf(out, " <small>%s</small>", HTML(json_text_at(incident, "where")));
	json_array_foreach(json_object_get(incident, "slo"), i, item)
		fprintf(out, " <small>%s missed its objective</small>",
			HTML(json_text_at(item, "name")));
	fprintf(out, "<td><b>%s</b> %s\n", HTML(json_text_at(incident, "label")),
		HTML(json_text_at(incident, "note")));
}

void report_incidents(FILE *out, const struct digest *digest)
{
	size_t count = json_array_size(digest->incidents);
	size_t skipped = digest->incident_count - count;

	if (!count)
		return;
	page_section(out, "Incidents",
		     "Add <code>incident ID</code> to the command for a report of one.");
	page_table(out, "#ID|Start|Length|Severity|Faults|Label and note");
	for (size_t i = 0; i < count; i++)
		write_incident_row(out, json_array_get(digest->incidents, i));
	page_table_end(out);
	if (skipped)
		fprintf(out, "<p class=hint>%zu earlier incidents are not listed.</p>\n", skipped);
}
