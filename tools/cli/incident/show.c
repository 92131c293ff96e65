#include <errno.h>

#include "agent/core/incidents/incidents.h"
#include "agent/history/incident_samples.h"
#include "tools/cli/folded.h"
#include "tools/cli/incident/incident.h"
#include "tools/cli/render.h"
#include "tools/cli/source.h"
#include "tools/cli/view/digest.h"
#include "tools/cli/view/incident_words.h"
#include "tools/cli/view/measures.h"
#include "tools/cli/view/standings.h"
#include "util/error.h"
#include "util/text.h"

/* At a short interval the minute is thinned out to about this many samples. */
#define LEAD_UP_SAMPLES 600

static void print_headline(const json_t *incident)
{
	const json_t *faults = json_object_get(incident, "faults"), *name;
	double start = json_number_at(incident, "start");
	const char *label = json_text_at(incident, "label");
	char note[4 * NOTE_MAX + 1];
	size_t i;

	printf("%ld: %s  %s%s  %s  ", incident_id(incident), LOCAL_TIME(start),
	       WITH_UNIT(json_number_at(incident, "last") - start, "s"),
	       isnan(json_number_at(incident, "end")) ? " so far" : "",
	       PRINTABLE(json_text_at(incident, "severity")));
	json_array_foreach(faults, i, name)
		printf("%s%s", i ? "+" : "", PRINTABLE(json_string_value(name) ?: ""));
	if (json_array_size(faults))
		printf("  %s", PRINTABLE(json_text_at(incident, "where")));
	else
		printf("no host fault");
	json_array_foreach(json_object_get(incident, "slo"), i, name)
		printf("  slo %s", PRINTABLE(json_text_at(name, "name")));
	if (*label)
		printf("  label %s", PRINTABLE(label));
	putchar('\n');
	if (*text_printable(note, sizeof(note), json_text_at(incident, "note")))
		printf("\tnote %s\n", note);
}

static int print_list(json_t *incidents)
{
	json_t *incident;
	size_t i;

	json_array_foreach(incidents, i, incident) {
		if (!cli_options.json)
			print_headline(incident);
		json_object_del(incident, "findings");
		json_object_del(incident, "stall");
	}
	if (cli_options.json)
		return cli_print_json(incidents);
	if (!json_array_size(incidents))
		fputs("No incidents.\n", stderr);
	json_decref(incidents);
	return 0;
}

int incident_list(const struct cli_args *args)
{
	struct span span;
	struct source *source = cli_span(args, &span) ? NULL : cli_open_source(args);
	json_t *incidents = source ? source__incidents(source, span) : NULL;
	int err = incidents ? print_list(incidents) : -EIO;

	cli_close_source(source);
	return err;
}

struct lead_up {
	json_t *samples;
	double next_time;
};

static int add_lead_up(void *context, const struct record *record)
{
	struct lead_up *lead_up = context;
	const struct sample *sample = &record->sample;

	if (sample->time < lead_up->next_time)
		return 0;
	lead_up->next_time = sample->time + 0.5 * LEAD_UP_SECONDS / LEAD_UP_SAMPLES;
	json_array_append_new(lead_up->samples, record__to_full_json(record));
	return 0;
}

/* One list from all the findings, the first fault's first, each entry naming its fault. */
static json_t *gather(const json_t *findings, const char *key)
{
	json_t *all = json_array(), *finding, *entry;
	size_t i, j;

	json_array_foreach(findings, i, finding) {
		json_array_foreach(json_object_get(finding, key), j, entry) {
			json_t *copy = json_copy(entry);

			json_object_set(copy, "fault", json_object_get(finding, "name"));
			json_array_append_new(all, copy);
		}
	}
	return all;
}

static int print_json(const struct digest *digest, struct source *source)
{
	json_t *incident = digest->incident, *findings = json_object_get(incident, "findings");
	struct lead_up lead_up = { json_array(), -INFINITY };
	int err = source__scan(source, incident_lead_up(incident), add_lead_up, &lead_up);

	json_object_set_new(incident, "evidence", gather(findings, "evidence"));
	json_object_set_new(incident, "culprits", gather(findings, "culprits"));
	json_object_set_new(incident, "victims", gather(findings, "victims"));
	json_object_set(incident, "measures", digest->measures);
	json_object_update(incident, digest->standings);
	json_object_set_new(incident, "before", lead_up.samples);
	return err ?: cli_print_json(json_incref(incident));
}

static void print_chain(const json_t *incident)
{
	json_t *chain = incident_chain(incident), *link;
	size_t i;

	json_array_foreach(chain, i, link)
		printf("%s%s%s", i ? " -> " : "\tchain ", PRINTABLE(json_string_value(link)),
		       i + 1 == json_array_size(chain) ? "\n" : "");
	json_decref(chain);
}

static void print_measures(const json_t *measures)
{
	const json_t *measure;
	size_t i;

	if (json_array_size(measures))
		printf("\n%-34s %17s %13s %13s\n", "", "the minute before", "during", "peak");
	json_array_foreach(measures, i, measure)
		printf("%-38s %13s %13s %13s\n", feature_infos[measure_feature(measure)].label,
		       MEASURE_WORDS(measure, "usual"), MEASURE_WORDS(measure, "during"),
		       MEASURE_WORDS(measure, "peak"));
}

static void print_objective(const struct digest *digest, const json_t *objective)
{
	json_t *cleared = standings_cleared(digest->summary, objective);
	const json_t *entry;
	char words[256];
	size_t i;

	printf("\nslo %s  violations %.0f\n    %s\n", PRINTABLE(json_text_at(objective, "name")),
	       json_number_at(objective, "violations"),
	       PRINTABLE(json_text_at(objective, "summary")));
	json_array_foreach(json_object_get(objective, "attributed"), i, entry)
		printf("    attributed  %s\n", render_evidence(words, sizeof(words), entry));
	if (json_array_size(cleared))
		printf("    exonerated  %s\n", NAME_LIST(cleared));
	json_decref(cleared);
}

static void print_groups(const char *heading, const json_t *groups)
{
	const json_t *group;
	size_t i;

	json_array_foreach(groups, i, group)
		printf("%s  %s\n    %s\n", heading, NAME_LIST(json_object_get(group, "faults")),
		       PRINTABLE(json_text_at(group, "reason")));
}

static void print_incident(const struct digest *digest)
{
	const json_t *ruled_out = json_object_get(digest->standings, "ruled_out");
	const json_t *incident = digest->incident, *entry;
	size_t i;

	print_headline(incident);
	print_chain(incident);
	json_array_foreach(digest->faults, i, entry) {
		putchar('\n');
		render_fault(stdout, entry);
		printf("    held      %s\n", FAULT_TIMES(entry, incident));
	}
	json_array_foreach(json_object_get(incident, "slo"), i, entry)
		print_objective(digest, entry);
	print_measures(digest->measures);
	putchar('\n');
	print_groups("also seen", json_object_get(digest->standings, "also_seen"));
	if (json_array_size(ruled_out))
		printf("ruled out  %s\n", NAME_LIST(ruled_out));
	print_groups("not assessed", json_object_get(digest->standings, "not_assessed"));
}

static int show(struct source *source, json_t *incident)
{
	struct digest *digest = digest__of_incident(source, incident);
	int err = digest ? 0 : -EIO;

	if (digest && cli_options.json)
		err = print_json(digest, source);
	else if (digest)
		print_incident(digest);
	digest__free(digest);
	return err;
}

int incident_show(const struct cli_args *args)
{
	struct source *source;
	json_t *incident;
	int err;

	if (!args->operand_count && cli_text(args, "folded"))
		return error_set(EINVAL, "'folded' needs an incident's ID, or 'last'");
	if (!args->operand_count)
		return incident_list(args);
	source = cli_open_source(args);
	incident = source ? cli_incident(source, args->operands[0]) : NULL;
	err = incident ? cli_write_folded(args, incident) : -EIO;
	if (!err && !cli_prints_folded(args))
		err = show(source, incident);
	json_decref(incident);
	cli_close_source(source);
	return err;
}
