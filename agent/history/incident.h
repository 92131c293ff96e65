/* Consecutive faulty samples, gathered into the record that source.h describes. */
#pragma once

#include "agent/monitor.h"

#define INCIDENT_FAULTS_MAX ((size_t)2 * FINDINGS_MAX)
#define NOT_HELD (-1)

struct incident_fault;

/* All zero is a tracker with no incident yet. */
struct incident {
	long id; /* of the open incident, or else of the last one */
	bool open;
	double start, last;
	size_t samples;
	enum severity severity;
	json_t *stall; /* what the TAN said when it was surest */
	float stall_probability;
	struct incident_fault *faults;
	size_t fault_count, fault_capacity;
};

/*
 * In these two, `held` is the severity of a sample that belongs to an incident whatever its verdict
 * says, or NOT_HELD. For each sample, close the incident if it ends, and then add the sample.
 */
bool incident__ends_at(const struct incident *incident, const struct observation *observation,
		       int held);

/* True if the sample opened an incident. */
bool incident__add(struct incident *incident, const struct observation *observation, int held);

/* Returns the final record. */
json_t *incident__close(struct incident *incident);
json_t *incident__to_json(const struct incident *incident);
void incident__release(struct incident *incident);

/* Of a record. */
long incident_id(const json_t *record);
bool incident_overlaps(const json_t *record, double since, double until);
