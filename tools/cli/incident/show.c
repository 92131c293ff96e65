#include <errno.h>

#include "agent/core/incidents/incidents.h"
#include "tools/cli/folded.h"
#include "tools/cli/incident/incident.h"
#include "tools/cli/render.h"
#include "tools/cli/source.h"
#include "util/error.h"
#include "util/text.h"

#define LEAD_UP_SECONDS 60
/* At a short interval the minute is thinned out to about this many samples. */
#define LEAD_UP_SAMPLES 600

static void print_headline(const json_t *incident)
{
	const json_t *faults = json_object_get(incident, "faults"), *name;
	double start = json_number_at(incident, "start");
	const char *label = json_text_at(incident, "label");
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
	if (*json_text_at(incident, "note"))
		printf("\tnote %s\n", PRINTABLE(json_text_at(incident, "note")));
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

static int complete(json_t *incident, struct source *source)
{
	const json_t *findings = json_object_get(incident, "findings");
	double start = json_number_at(incident, "start");
	struct lead_up lead_up = { json_array(), -INFINITY };
	int err = source__scan(
		source, (struct span){ start - LEAD_UP_SECONDS, start - 0.001, false, false },
		add_lead_up, &lead_up);

	json_object_set_new(incident, "evidence", gather(findings, "evidence"));
	json_object_set_new(incident, "culprits", gather(findings, "culprits"));
	json_object_set_new(incident, "victims", gather(findings, "victims"));
	json_object_set_new(incident, "before", lead_up.samples);
	return err;
}

static void print_lead_up(const json_t *before, const json_t *evidence)
{
	const char *name = json_text_at(evidence, "feature"),
		   *unit = json_text_at(evidence, "unit");
	double sum = 0, count = 0, highest = NAN;
	int feature = feature_find(name);
	const json_t *sample;
	size_t i;

	json_array_foreach(before, i, sample) {
		double value = json_number_at(json_object_get(sample, "features"), name);

		sum += isnan(value) ? 0 : value;
		count += !isnan(value);
		highest = fmax(highest, value);
	}
	if (count > 0)
		printf("    %-40s %12s %12s %12s\n",
		       PRINTABLE(feature < 0 ? name : feature_infos[feature].label),
		       PRINTABLE(WITH_UNIT(sum / count, unit)), PRINTABLE(WITH_UNIT(highest, unit)),
		       PRINTABLE(WITH_UNIT(json_number_at(evidence, "value"), unit)));
}

static void print_objective(const json_t *objective)
{
	const json_t *exonerated = json_object_get(objective, "exonerated"), *entry;
	char words[256];
	size_t i;

	printf("\nslo %s  violations %.0f\n    %s\n", PRINTABLE(json_text_at(objective, "name")),
	       json_number_at(objective, "violations"),
	       PRINTABLE(json_text_at(objective, "summary")));
	json_array_foreach(json_object_get(objective, "attributed"), i, entry)
		printf("    attributed  %s\n", render_evidence(words, sizeof(words), entry));
	json_array_foreach(exonerated, i, entry)
		printf("%s%s%s", i ? ", " : "    exonerated  ",
		       PRINTABLE(json_string_value(entry) ?: ""),
		       i + 1 == json_array_size(exonerated) ? "\n" : "");
}

static void print_incident(const json_t *incident)
{
	const json_t *before = json_object_get(incident, "before"), *entry;
	size_t i;

	print_headline(incident);
	json_array_foreach(json_object_get(incident, "findings"), i, entry) {
		putchar('\n');
		render_fault(stdout, entry);
		printf("    held      %s to %s, in %.0f of %.0f samples\n",
		       LOCAL_TIME(json_number_at(entry, "start")),
		       LOCAL_TIME(json_number_at(entry, "end")), json_number_at(entry, "samples"),
		       json_number_at(incident, "samples"));
	}
	json_array_foreach(json_object_get(incident, "slo"), i, entry)
		print_objective(entry);
	if (!json_array_size(before)) {
		puts("\nThe history holds nothing from the minute before.");
		return;
	}
	if (json_array_size(json_object_get(incident, "evidence")))
		printf("\n%-44s %12s %12s %12s\n", "the minute before", "mean", "highest", "then");
	json_array_foreach(json_object_get(incident, "evidence"), i, entry)
		print_lead_up(before, entry);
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
	err = incident ? complete(incident, source) ?: cli_write_folded(args, incident) : -EIO;
	if (!err && !cli_prints_folded(args)) {
		if (cli_options.json)
			err = cli_print_json(json_incref(incident));
		else
			print_incident(incident);
	}
	json_decref(incident);
	cli_close_source(source);
	return err;
}
