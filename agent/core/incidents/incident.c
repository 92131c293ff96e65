#include "agent/core/incidents/incident.h"

#include <stdlib.h>
#include <string.h>

#include "agent/core/stacks/folded.h"

#define COURSES_MAX FINDINGS_MAX
/* Of folded stacks. More is held than is stored, so that a new one has time to gain weight. */
#define HELD_STACK_BYTES 65536
#define STORED_STACK_BYTES 24576

struct incident *incident__new(double start)
{
	struct incident *incident = malloc(sizeof(*incident));

	if (incident)
		*incident = (struct incident){ .start = start,
					       .alive_at = start,
					       .objectives = json_array() };
	return incident;
}

void incident__free(struct incident *incident)
{
	free(incident->courses);
	json_decref(incident->stall);
	json_decref(incident->objectives);
	json_decref(incident->folded);
	free(incident);
}

/* A chain may pass through one fault at several places. The host stands for any, if none is known.
 */
struct course *incident__course(const struct incident *incident, const struct finding *finding)
{
	struct course *near = NULL;

	for (size_t i = 0; i < incident->course_count; i++) {
		struct course *course = &incident->courses[i];

		if (finding__same(&course->worst, finding))
			return course;
		if (!strcmp(course->worst.name, finding->name) &&
		    (!strcmp(course->worst.where, "host") || !strcmp(finding->where, "host")))
			near = course;
	}
	return near;
}

static void note_sample(struct incident *incident, enum severity severity, bool belongs,
			const struct sample *sample, uint64_t number)
{
	incident->samples += incident->last_sample != number;
	incident->last_sample = number;
	incident->last = fmax(sample->time, incident->start);
	if (belongs)
		incident->alive_at = incident->last;
	incident->has_news |= severity > incident->severity;
	incident->severity = fmax(severity, incident->severity);
}

static struct course *begin_course(struct incident *incident, bool leads)
{
	size_t count = incident->course_count, index = leads ? 0 : count;
	struct course *courses;

	if (count == COURSES_MAX)
		return NULL;
	/* One at a time, since each is large and the agent's memory is locked. */
	courses = reallocarray(incident->courses, count + 1, sizeof(*courses));
	if (!courses)
		return NULL;
	memmove(&courses[index + 1], &courses[index], (count - index) * sizeof(*courses));
	memset(&courses[index], 0, sizeof(*courses));
	incident->courses = courses;
	incident->course_count++;
	return &courses[index];
}

void incident__drop_course(struct incident *incident, struct course *course)
{
	struct course *end = incident->courses + --incident->course_count;

	memmove(course, course + 1, (end - course) * sizeof(*course));
}

void incident__add_finding(struct incident *incident, const struct finding *finding, bool belongs,
			   bool leads, const struct sample *sample, uint64_t number)
{
	struct course *course =
		incident__course(incident, finding) ?: begin_course(incident, leads);
	bool is_news;

	if (!course || course->last_sample == number)
		return;
	incident->has_news |= belongs && !course->belongs;
	course->belongs |= belongs;
	is_news = course__add(course, finding, sample, number);
	incident->has_news |= is_news && course == incident->courses;
	note_sample(incident, finding->severity, course->belongs, sample, number);
}

size_t incident__find_objective(const struct incident *incident, const json_t *violation)
{
	const json_t *objective;
	size_t i;

	json_array_foreach(incident->objectives, i, objective)
		if (!strcmp(json_text_at(objective, "name"), json_text_at(violation, "name")))
			break;
	return i;
}

void incident__add_violation(struct incident *incident, json_t *violation,
			     const struct sample *sample, uint64_t number)
{
	size_t index = incident__find_objective(incident, violation);

	if (json_array_set(incident->objectives, index, violation))
		incident->has_news |= !json_array_append(incident->objectives, violation);
	note_sample(incident, severity_find(json_text_at(violation, "severity")), true, sample,
		    number);
}

/* The TAN speaks of the whole host, so its evidence goes only to the incident that `explains`. */
void incident__add_stall(struct incident *incident, const struct verdict *verdict, bool explains)
{
	if (incident->stall &&
	    !(explains && verdict->stall_probability > incident->stall_probability))
		return;
	json_decref(incident->stall);
	incident->stall_probability = explains ? fmaxf(verdict->stall_probability, 0) : 0;
	incident->stall = json_pack(
		"{soso}", "probability", json_measure(verdict->stall_probability), "attributed",
		evidence_to_json(verdict->attributed, explains ? verdict->attributed_count : 0));
}

static bool lists(const struct roster *roster, int pid, int relative)
{
	for (const struct party *party = roster->latest;
	     party < roster->latest + roster->latest_count; party++)
		if (party->pid == pid || (relative && party->pid == relative))
			return true;
	return false;
}

static bool involves(const struct incident *incident, int pid, int relative)
{
	for (size_t i = 0; i < incident->course_count; i++)
		if (lists(&incident->courses[i].culprits, pid, relative) ||
		    lists(&incident->courses[i].victims, pid, relative))
			return true;
	return false;
}

/* A sample's stacks may be another incident's, or of a process that someone has asked about. */
void incident__add_stacks(struct incident *incident, const struct record *record)
{
	struct arrival arrival;

	for (size_t i = 0; arrivals_get(record->stacks, i, &arrival); i++) {
		if (!involves(incident, arrival.pid, arrival.relative))
			continue;
		incident->folded = incident->folded ?: json_object();
		folded_add(incident->folded, arrival.line, arrival.milliseconds);
	}
	if (record->stacks && incident->folded)
		folded_bound(incident->folded, HELD_STACK_BYTES);
}

/* The severest, then the longest. */
static int by_importance(const void *left, const void *right)
{
	const struct course *a = *(const struct course *const *)left;
	const struct course *b = *(const struct course *const *)right;

	if (a->worst.severity != b->worst.severity)
		return a->worst.severity > b->worst.severity ? -1 : 1;
	if (a->samples != b->samples)
		return a->samples > b->samples ? -1 : 1;
	return a < b ? -1 : 1;
}

static bool is_first_of_name(const struct course *const *order, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!strcmp(order[i]->worst.name, order[index]->worst.name))
			return false;
	return true;
}

json_t *incident__to_json(const struct incident *incident, bool open)
{
	const struct finding *cause = incident->course_count ? &incident->courses->worst : NULL;
	json_t *names = json_array(), *findings = json_array();
	json_t *folded = json_deep_copy(incident->folded);
	const struct course *order[COURSES_MAX];

	for (size_t i = 0; i < incident->course_count; i++)
		order[i] = &incident->courses[i];
	if (incident->course_count)
		qsort(order + 1, incident->course_count - 1, sizeof(*order), by_importance);
	for (size_t i = 0; i < incident->course_count; i++) {
		json_array_append_new(findings, course__to_json(order[i], open));
		if (is_first_of_name(order, i))
			json_array_append_new(names, json_text(order[i]->worst.name));
	}
	if (folded)
		folded_bound(folded, STORED_STACK_BYTES);
	return json_pack(
		"{sI so so so sI so so so ss so sO? sn sn so so*}", "id", (json_int_t)incident->id,
		"start", json_time(incident->start), "end", json_time(open ? NAN : incident->last),
		"last", json_time(incident->last), "samples", (json_int_t)incident->samples,
		"cause", json_text(cause ? cause->name : NULL), "where",
		json_text(cause ? cause->where : NULL), "faults", names, "severity",
		severity_name(incident->severity), "findings", findings, "stall", incident->stall,
		"label", "note", "slo", json_copy(incident->objectives), "folded", folded);
}
