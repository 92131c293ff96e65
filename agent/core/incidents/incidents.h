/* Sorts the findings of each record into incidents, and gives those out as JSON (docs/history.md).
 */
#pragma once

#include "agent/core/record.h"

#define ENDED_MAX 16

enum incident_event {
	INCIDENT_OPEN,
	INCIDENT_UPDATE,
	INCIDENT_CLOSE
};

struct incident;

/* All zero has seen nothing; set `notify` before use. */
struct incidents {
	void (*notify)(void *context, enum incident_event event, json_t *incident);
	void *context;
	long last_id, taken_ids; /* a new id is above both */
	struct incident *open;	 /* the newest first */
	size_t open_count, ended_count;
	uint64_t samples;
	double time;
	struct {
		uint64_t cause; /* a hash */
		double time;
	} ended[ENDED_MAX];
};

/*
 * `violations` is NULL, or the objectives that are being missed: an array of objects with "name"
 * and "severity", which go under an incident's "slo".
 */
void incidents__add(struct incidents *incidents, const struct record *record, json_t *violations);
void incidents__close_all(struct incidents *incidents);

/* The open ones, oldest first: whole, and only their ids. */
json_t *incidents__to_json(const struct incidents *incidents);
json_t *incidents__ids(const struct incidents *incidents);

const char *incident_event_name(enum incident_event event);
long incident_id(const json_t *incident);
bool incident_overlaps(const json_t *incident, struct span span);

/* Give one that an earlier release stored the keys that it lacks. */
void incident_complete(json_t *incident);
