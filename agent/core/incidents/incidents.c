#include "agent/core/incidents/incidents.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"

/* We cannot say that a fault lasted through a longer gap. */
#define LONGEST_GAP_SECONDS 60

struct incident_fault {
	struct finding worst;
	double start, end;
	size_t samples;
};

#define INCIDENT_FAULTS_MAX ((size_t)2 * FINDINGS_MAX)

struct incident {
	long id;
	double start, last;
	size_t samples;
	enum severity severity;
	json_t *stall, *objectives;
	float stall_probability;
	struct incident_fault *faults;
	size_t fault_count, fault_capacity;
};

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

static json_t *incident__to_json(const struct incident *incident, bool open)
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
	return json_pack("{sI so so so sI so ss so sO? sn sn so}", "id", (json_int_t)incident->id,
			 "start", json_time(incident->start), "end",
			 json_time(open ? NAN : incident->last), "last", json_time(incident->last),
			 "samples", (json_int_t)incident->samples, "faults", names, "severity",
			 severity_name(incident->severity), "findings", findings, "stall",
			 incident->stall, "label", "note", "slo", json_copy(incident->objectives));
}

static void notify(struct incidents *incidents, enum incident_event event)
{
	json_t *incident = incident__to_json(incidents->open, event != INCIDENT_CLOSE);

	if (incident)
		incidents->notify(incidents->context, event, incident);
	json_decref(incident);
}

static void add_violation(struct incident *incident, json_t *violation)
{
	json_t *list = incident->objectives, *name = json_object_get(violation, "name");
	size_t i = 0;

	while (i < json_array_size(list) &&
	       !json_equal(json_object_get(json_array_get(list, i), "name"), name))
		i++;
	json_array_remove(list, i);
	json_array_insert(list, i, violation);
	incident->severity =
		fmax(incident->severity, severity_find(json_text_at(violation, "severity")));
}

void incidents__add(struct incidents *incidents, const struct record *record, json_t *violations)
{
	const struct verdict *verdict = &record->verdict;
	bool faulty = verdict->finding_count || json_array_size(violations);
	double time = record->sample.time, last = incidents->open ? incidents->open->last : time;
	struct incident *incident;

	if (!faulty || (record->sample.gap && (time < last || time > last + LONGEST_GAP_SECONDS)))
		incidents__close_all(incidents);
	if (faulty && !incidents->open)
		incidents->open = calloc(1, sizeof(*incident));
	incident = incidents->open;
	if (!incident)
		return;
	if (!incident->samples++) {
		incident->id = incidents->last_id =
			fmax(incidents->last_id, incidents->taken_ids) + 1;
		incident->start = time;
		incident->objectives = json_array();
	}
	incident->last = fmax(time, incident->start);
	for (size_t i = 0; i < json_array_size(violations); i++)
		add_violation(incident, json_array_get(violations, i));
	for (size_t i = 0; i < verdict->finding_count; i++)
		add_finding(incident, &verdict->findings[i], time);
	add_stall(incident, verdict);
	if (incident->samples == 1)
		notify(incidents, INCIDENT_OPEN);
}

void incidents__close_all(struct incidents *incidents)
{
	struct incident *incident = incidents->open;

	if (!incident)
		return;
	notify(incidents, INCIDENT_CLOSE);
	free(incident->faults);
	json_decref(incident->stall);
	json_decref(incident->objectives);
	free(incident);
	incidents->open = NULL;
}

json_t *incidents__to_json(const struct incidents *incidents)
{
	return json_pack("[o*]", incidents->open ? incident__to_json(incidents->open, true) : NULL);
}

long incident_id(const json_t *incident)
{
	return json_integer_value(json_object_get(incident, "id"));
}

bool incident_overlaps(const json_t *incident, struct span span)
{
	return !(json_number_at(incident, "last") < span.since) &&
	       !(json_number_at(incident, "start") > span.until);
}
