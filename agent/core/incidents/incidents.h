/* Gathers records into incidents, which it gives out as JSON (docs/history.md). */
#pragma once

#include "agent/core/record.h"

enum incident_event {
	INCIDENT_OPEN,
	INCIDENT_CLOSE
};

struct incident;

/* All zero has seen nothing; set `notify` before use. */
struct incidents {
	void (*notify)(void *context, enum incident_event event, json_t *incident);
	void *context;
	long last_id, taken_ids; /* a new id is above both */
	struct incident *open;
};

/*
 * `violations` is NULL, or the objectives that are being missed: an array of objects with "name"
 * and "severity", which go under the incident's "slo".
 */
void incidents__add(struct incidents *incidents, const struct record *record, json_t *violations);
void incidents__close_all(struct incidents *incidents);

/* The open ones, as an array. */
json_t *incidents__to_json(const struct incidents *incidents);

long incident_id(const json_t *incident);
bool incident_overlaps(const json_t *incident, struct span span);
