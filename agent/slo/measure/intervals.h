/* Cuts the agent's samples and a service's requests into an objective's intervals. */
#pragma once

#include "agent/core/record.h"
#include "agent/slo/measure/objective.h"
#include "agent/slo/measure/unanswered.h"

/* How many judged intervals a line that comes later can still count in. */
#define INTERVALS_AMENDABLE 64

struct interval {
	double start, end; /* seconds since the epoch */
	double elapsed;
	double waited; /* since it ended, for requests that are logged late */
	bool gap;
	bool amended;	      /* it has gained a request since it was last judged */
	enum slo_state state; /* once it is judged */
	double listed;	      /* the time under which `slo history` has it */
	size_t samples;
	size_t faulty[FAULT_COUNT]; /* samples in which each fault held */
	struct overdue overdue;	    /* at its end */
	struct moments moments;
	struct responses responses;
};

struct interval_queue {
	const struct objective *objective;
	/* Judged ones; from `first`, ended ones that still wait; then the one in progress. */
	struct interval *ring;
	int capacity, first, ended, judged, amendable;
	size_t late; /* requests that came after their interval had been judged */
	struct lull lull;
};

int interval_queue__init(struct interval_queue *queue, const struct objective *objective);
void interval_queue__release(struct interval_queue *queue);

/* It counts where it ended, and in each interval at whose end it had waited past the threshold. */
void interval_queue__add_request(struct interval_queue *queue, const struct request *request);

/* Call interval_queue__take() after each. */
void interval_queue__add_sample(struct interval_queue *queue, const struct record *record);

/* The oldest interval that is due, good until the next sample; or NULL. */
struct interval *interval_queue__take(struct interval_queue *queue);

/* The oldest that has to be judged again, or NULL. */
struct interval *interval_queue__take_amended(struct interval_queue *queue);
