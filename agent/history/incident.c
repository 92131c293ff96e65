#include "agent/history/incident.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/array.h"

/* We cannot say that a fault lasted through a longer gap. */
#define LONGEST_GAP_SECONDS 60

struct incident_fault {
	struct finding worst;
	double start, end;
	size_t samples;
};

static bool is_faulty(const struct observation *observation, int held)
{
	return observation->verdict.finding_count || held != NOT_HELD;
}

bool incident__ends_at(const struct incident *incident, const struct observation *observation,
		       int held)
{
	double silence = observation->sample.time - incident->last;

	return incident->open &&
	       (!is_faulty(observation, held) ||
		(observation->sample.gap && (silence < 0 || silence > LONGEST_GAP_SECONDS)));
}

/* Severity, then having a culprit, then certainty: the tail of a fault is its least telling part.
 */
static double telling(const struct finding *finding)
{
	return 4.0 * finding->severity + (finding->culprit_count ? 2 : 0) + finding->probability;
}

static void add_finding(struct incident *incident, const struct finding *finding, double time)
{
	struct incident_fault *fault;
	size_t i = 0;

	while (i < incident->fault_count &&
	       strcmp(incident->faults[i].worst.name, finding->name) != 0)
		i++;
	if (i == INCIDENT_FAULTS_MAX ||
	    array_reserve(&incident->faults, &incident->fault_capacity, i + 1))
		return;
	fault = &incident->faults[i];
	if (i == incident->fault_count) {
		*fault = (struct incident_fault){ .worst = *finding, .start = time };
		incident->fault_count++;
	} else if (telling(finding) > telling(&fault->worst)) {
		fault->worst = *finding;
	}
	fault->end = time;
	fault->samples++;
	if (finding->severity > incident->severity)
		incident->severity = finding->severity;
}

static void add_stall(struct incident *incident, const struct verdict *verdict)
{
	if (incident->stall && !(verdict->stall_probability > incident->stall_probability))
		return;
	json_decref(incident->stall);
	incident->stall_probability = fmaxf(verdict->stall_probability, 0);
	incident->stall = json_pack(
		"{soso}", "probability", json_measure(verdict->stall_probability), "attributed",
		evidence_to_json(verdict->attributed, verdict->attributed_count));
}

bool incident__add(struct incident *incident, const struct observation *observation, int held)
{
	const struct verdict *verdict = &observation->verdict;
	double time = observation->sample.time;
	bool opens = !incident->open;

	if (!is_faulty(observation, held))
		return false;
	if (opens)
		*incident =
			(struct incident){ .id = incident->id + 1, .open = true, .start = time };
	incident->last = fmax(time, incident->start);
	incident->samples++;
	if (held > (int)incident->severity)
		incident->severity = held;
	for (size_t i = 0; i < verdict->finding_count; i++)
		add_finding(incident, &verdict->findings[i], time);
	add_stall(incident, verdict);
	return opens;
}

/* Causes before their effects, then the severest, then the longest. */
static int by_importance(const void *left, const void *right)
{
	const struct incident_fault *a = *(const struct incident_fault *const *)left;
	const struct incident_fault *b = *(const struct incident_fault *const *)right;

	if ((a->worst.caused_by < 0) != (b->worst.caused_by < 0))
		return a->worst.caused_by < 0 ? -1 : 1;
	if (a->worst.severity != b->worst.severity)
		return a->worst.severity > b->worst.severity ? -1 : 1;
	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	return a < b ? -1 : 1;
}

json_t *incident__to_json(const struct incident *incident)
{
	const struct incident_fault *order[INCIDENT_FAULTS_MAX];
	json_t *names = json_array(), *findings = json_array();

	for (size_t i = 0; i < incident->fault_count; i++)
		order[i] = &incident->faults[i];
	qsort(order, incident->fault_count, sizeof(*order), by_importance);
	for (size_t i = 0; i < incident->fault_count; i++) {
		json_t *finding = finding__to_json(&order[i]->worst);

		json_object_update_new(finding,
				       json_pack("{sososI}", "start", json_time(order[i]->start),
						 "end", json_time(order[i]->end), "samples",
						 (json_int_t)order[i]->samples));
		json_array_append_new(findings, finding);
		json_array_append_new(names, json_text(order[i]->worst.name));
	}
	return json_pack("{sI so so so sI so ss so sO? sn sn}", "id", (json_int_t)incident->id,
			 "start", json_time(incident->start), "end",
			 json_time(incident->open ? NAN : incident->last), "last",
			 json_time(incident->last), "samples", (json_int_t)incident->samples,
			 "faults", names, "severity", severity_name(incident->severity), "findings",
			 findings, "stall", incident->stall, "label", "note");
}

json_t *incident__close(struct incident *incident)
{
	json_t *record;

	incident->open = false;
	record = incident__to_json(incident);
	incident__release(incident);
	return record;
}

void incident__release(struct incident *incident)
{
	free(incident->faults);
	json_decref(incident->stall);
	*incident = (struct incident){ .id = incident->id };
}

long incident_id(const json_t *record)
{
	return json_integer_value(json_object_get(record, "id"));
}

bool incident_overlaps(const json_t *record, double since, double until)
{
	return !(json_number_at(record, "last") < since) &&
	       !(json_number_at(record, "start") > until);
}
