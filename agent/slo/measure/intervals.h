/* Cuts the agent's samples and a service's requests into an objective's intervals. */
#pragma once

#include "agent/core/record.h"
#include "agent/slo/measure/objective.h"
#include "agent/slo/measure/responses.h"

struct interval {
	double start, end; /* seconds since the epoch */
	double elapsed;
	double waited; /* since it ended, for requests that are logged late */
	bool gap;
	size_t samples;
	size_t faulty[FAULT_COUNT]; /* samples in which each fault held */
	struct moments moments;
	struct responses responses;
};

struct interval_queue {
	const struct objective *objective;
	struct interval *ring; /* ended ones that still wait, then the one in progress */
	size_t capacity, first, ended;
	size_t late; /* requests that came after their interval had been judged */
};

int interval_queue__init(struct interval_queue *queue, const struct objective *objective);
void interval_queue__release(struct interval_queue *queue);

void interval_queue__add_request(struct interval_queue *queue, const struct request *request);

/* Call interval_queue__take() after each. */
void interval_queue__add_sample(struct interval_queue *queue, const struct record *record);

/* The oldest interval that is due, good until the next sample; or NULL. */
const struct interval *interval_queue__take(struct interval_queue *queue);
