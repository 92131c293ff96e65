#include "agent/daemon/alerts/page.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/incidents/incidents.h"
#include "agent/daemon/alerts/filter.h"
#include "agent/runtime/socket/client.h"
#include "util/text.h"
#include "util/timestamp.h"

#define TEXT_AT(object, key) PRINTABLE(json_text_at(object, key))
#define LINES_OF_A_KIND_MAX 4

static const json_t *first_of(const json_t *object, const char *key)
{
	return json_array_get(json_object_get(object, key), 0);
}

const char *page_fault(const json_t *page)
{
	return json_string_value(json_object_get(page, "cause")) ?: OBJECTIVE_FAULT;
}

const char *page_place(const json_t *page)
{
	return json_string_value(json_object_get(page, "where"))
		       ?: json_text_at(first_of(page, "slo"), "name");
}

const char *page_culprit(const json_t *page)
{
	const json_t *culprit = first_of(first_of(page, "findings"), "culprits");

	return json_string_value(json_object_get(culprit, "service"))
		       ?: json_text_at(culprit, "comm");
}

static json_t *make_title(const json_t *page)
{
	const char *reason = json_text_at(page, "reason"), *place = page_place(page);
	const char *culprit = page_culprit(page);
	bool placed = *place && strcmp(place, "host") != 0;

	return json_sprintf("%s%s%s%s (%s) on %s%s%s%s%s", *reason ? "[" : "", reason,
			    *reason ? "] " : "", PRINTABLE(page_fault(page)),
			    TEXT_AT(page, "severity"), TEXT_AT(page, "host"), placed ? ", " : "",
			    placed ? PRINTABLE(place) : "", *culprit ? ", by " : "",
			    PRINTABLE(culprit));
}

static json_t *make_command(const struct origin *origin, long id)
{
	char option[PATH_MAX] = "";

	if (strcmp(origin->socket, SOCKET_DEFAULT) != 0)
		snprintf(option, sizeof(option), " --socket %s",
			 SHELL_WORD(PRINTABLE(origin->socket)));
	return id ? json_sprintf("sudo stalldx%s incident show %ld", option, id)
		  : json_sprintf("sudo stalldx%s status", option);
}

static void tell_party(FILE *out, const char *role, const json_t *party)
{
	if (!party)
		return;
	fprintf(out, "%s: %s", role, TEXT_AT(party, "comm"));
	if (json_number_at(party, "pid") > 0)
		fprintf(out, " (pid %.0f)", json_number_at(party, "pid"));
	if (*json_text_at(party, "service"))
		fprintf(out, " of %s", TEXT_AT(party, "service"));
	else if (strlen(json_text_at(party, "cgroup")) > 1)
		fprintf(out, " in %s", TEXT_AT(party, "cgroup"));
	fputc('\n', out);
}

/* A culprit also waits, but that is no news. */
static const json_t *main_victim(const json_t *finding)
{
	const json_t *victim;
	size_t i;

	json_array_foreach(json_object_get(finding, "victims"), i, victim)
		if (json_number_at(victim, "pid") !=
		    json_number_at(first_of(finding, "culprits"), "pid"))
			return victim;
	return NULL;
}

static void tell_findings(FILE *out, const json_t *page)
{
	const json_t *findings = json_object_get(page, "findings"), *each;
	const json_t *cause = json_array_get(findings, 0);
	size_t i;

	if (cause)
		fprintf(out, "%s\n", TEXT_AT(cause, "summary"));
	tell_party(out, "Culprit", first_of(cause, "culprits"));
	tell_party(out, "Victim", main_victim(cause));
	json_array_foreach(findings, i, each)
		if (i && i <= LINES_OF_A_KIND_MAX)
			fprintf(out, "Also: %s (%s), %s\n", TEXT_AT(each, "name"),
				TEXT_AT(each, "severity"), TEXT_AT(each, "where"));
	json_array_foreach(json_object_get(page, "slo"), i, each)
		if (i < LINES_OF_A_KIND_MAX)
			fprintf(out, "Objective %s: %s\n", TEXT_AT(each, "name"),
				TEXT_AT(each, "summary"));
	if (*json_text_at(cause, "advice"))
		fprintf(out, "Advice: %s\n", TEXT_AT(cause, "advice"));
}

static json_t *make_text(const json_t *page)
{
	double start = json_number_at(page, "start"), end = json_number_at(page, "end");
	char stamp[TIMESTAMP_TEXT_MAX], *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	json_t *string;

	if (!out)
		return NULL;
	fprintf(out, "%s\n", json_text_at(page, "title"));
	tell_findings(out, page);
	fprintf(out, "Since: %s\n", timestamp_format(stamp, floor(start)));
	if (!isnan(end))
		fprintf(out, "Until: %s\n", timestamp_format(stamp, floor(end)));
	fprintf(out, "Next: %s", json_text_at(page, "next"));
	string = fclose(out) ? NULL : json_text(text);
	free(text);
	return string;
}

json_t *page_new(const struct origin *origin, const json_t *incident, const char *event,
		 const char *reason)
{
	json_t *page = json_copy((json_t *)incident);

	/* Too long for an alert. Each finding has its main stack. */
	json_object_del(page, "folded");
	json_object_update_new(page, json_pack("{ss so ss? so}", "event", event, "host",
					       json_text(origin->host), "reason", reason, "next",
					       make_command(origin, incident_id(incident))));
	json_object_set_new(page, "title", make_title(page));
	json_object_set_new(page, "text", make_text(page));
	return page;
}

json_t *page_new_test(const struct origin *origin, enum severity severity, double now)
{
	struct incident incident = { .start = now, .last = now, .objectives = json_array() };
	struct course course = {
		.worst = { .fault = -1,
			   .name = "test",
			   .probability = 1,
			   .severity = severity,
			   .caused_by = -1,
			   .where = "host",
			   .summary =
				   "This is a test, sent by 'stalldx hook test'. Nothing is wrong.",
			   .seconds_left = NAN },
		.start = now,
		.end = now
	};
	json_t *json, *page;

	incident.severity = course.worst.severity;
	incident.courses = &course;
	incident.course_count = 1;
	json = incident__to_json(&incident, true);
	page = page_new(origin, json, "test", NULL);
	json_decref(json);
	json_decref(incident.objectives);
	return page;
}
