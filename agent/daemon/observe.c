/* What the event loop does with each observation. */
#include <stdlib.h>
#include <string.h>

#include "agent/daemon/log.h"
#include "agent/daemon/state.h"
#include "model/base/duration.h"

#define LATENESS_ALLOWED_SECONDS 5

bool agent__is_sampling(const struct agent *agent)
{
	return clock_seconds(CLOCK_MONOTONIC) - agent->latest_at <
	       2 * agent->settings.interval + LATENESS_ALLOWED_SECONDS;
}

json_t *agent__open_incident(struct agent *agent)
{
	json_t *record = agent->incident.open ? incident__to_json(&agent->incident) : NULL;

	if (record)
		CALL_EXTENSIONS(describe_incident, agent, record);
	return record;
}

static void log_incident(const json_t *record, bool opened)
{
	const json_t *findings = json_object_get(record, "findings"), *finding;
	const json_t *first = json_array_get(findings, 0);
	const json_t *culprit = json_array_get(json_object_get(first, "culprits"), 0);
	const json_t *objective = json_array_get(json_object_get(record, "slo"), 0);
	char faults[512] = "no host fault", blame[512] = "";
	size_t i, length = 0;

	json_array_foreach(findings, i, finding) {
		snprintf(faults + length, sizeof(faults) - length, "%s%s", i ? ", " : "",
			 json_text_at(finding, "name"));
		length = strlen(faults);
	}
	if (culprit)
		snprintf(blame, sizeof(blame), " Culprit: %s %s", json_text_at(culprit, "comm"),
			 json_text_at(culprit, "cgroup"));
	length = strlen(blame);
	if (objective)
		snprintf(blame + length, sizeof(blame) - length, " Objective %s: %s",
			 json_text_at(objective, "name"), json_text_at(objective, "summary"));
	if (opened)
		log_warning("incident %ld opened: %s (%s). %s%s", incident_id(record), faults,
			    json_text_at(record, "severity"), json_text_at(first, "summary"),
			    blame);
	else
		log_info("incident %ld closed after %.1f s: %s (%s).%s", incident_id(record),
			 json_number_at(record, "last") - json_number_at(record, "start"), faults,
			 json_text_at(record, "severity"), blame);
}

static json_t *make_event(const struct agent *agent, json_t *record, bool opened)
{
	json_t *input = json_pack("{ssso}", "event", opened ? "open" : "close", "host",
				  json_text(agent->host));
	char *line = json_object_update(input, record)
			     ? NULL
			     : json_dumps(input, JSON_OUTPUT | JSON_COMPACT);
	json_t *event = json_string_nocheck(line);

	free(line);
	json_decref(input);
	return event;
}

/* Takes the record over. */
static void announce(struct agent *agent, json_t *record, bool opened)
{
	if (!record)
		return;
	log_incident(record, opened);
	if (agent->settings.hook)
		archive__announce(agent->archive, record, make_event(agent, record, opened));
	else
		archive__add_incident(agent->archive, record);
	archive__flush(agent->archive);
}

void agent__close_incident(struct agent *agent)
{
	json_t *record = agent->incident.open ? incident__close(&agent->incident) : NULL;

	if (record)
		CALL_EXTENSIONS(describe_incident, agent, record);
	announce(agent, record, false);
}

static void follow_incident(struct agent *agent, const struct observation *observation)
{
	struct incident *incident = &agent->incident;

	if (incident__ends_at(incident, observation, agent->held))
		agent__close_incident(agent);
	if (!incident__add(incident, observation, agent->held))
		return;
	/* The store may have become readable only after the start. */
	incident->id = fmax(incident->id, archive__last_incident(agent->archive) + 1);
	agent->incidents++;
	announce(agent, agent__open_incident(agent), true);
}

/* True if it is time to write. */
static bool store_sample(struct agent *agent, const struct observation *observation)
{
	char *remarks = json_dumps(agent->remarks, JSON_OUTPUT | JSON_COMPACT);
	struct moment moment = { observation, agent->extras, agent->extra_count, remarks };
	bool due = archive__add(agent->archive, &moment, agent->settings.interval);

	free(remarks);
	json_decref(agent->remarks);
	agent->remarks = NULL;
	agent->extra_count = 0;
	return due;
}

static void log_changes(const struct agent *agent, const struct sample *sample)
{
	if (sample->gap)
		log_warning("a pause, a suspend or a clock step made a gap in the samples");
	for (int id = 0; id < COLLECTOR_COUNT; id++) {
		bool failed_before = agent->latest && agent->latest->sample.failures[id];

		if (sample->failures[id] && !failed_before)
			log_warning("the %s collector is out: %s", agent->collectors[id].name,
				    sample->failures[id]);
		if (!sample->failures[id] && failed_before)
			log_info("the %s collector works again", agent->collectors[id].name);
	}
}

void agent__observe(void *context, const struct observation *observation)
{
	struct agent *agent = context;
	bool due;

	log_changes(agent, &observation->sample);
	agent->latest = observation;
	agent->latest_at = clock_seconds(CLOCK_MONOTONIC);
	agent->samples++;
	agent->missed += observation->missed;
	agent->gaps += observation->sample.gap;
	agent->tick_seconds += observation->tick_us / 1e6;
	latencies__add(&agent->latencies, &observation->sample);

	agent->held = NOT_HELD;
	CALL_EXTENSIONS(observe, agent, observation);
	due = store_sample(agent, observation);
	follow_incident(agent, observation);
	if (due && agent->incident.open)
		archive__add_incident(agent->archive, agent__open_incident(agent));
	if (due)
		archive__flush(agent->archive);
	sampling__defer(agent->sampling,
			agent->incident.open || agent->settings.extended
				? 1
				: archive__room(agent->archive, agent->settings.interval));
}
