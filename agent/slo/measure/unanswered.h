/*
 * A server logs a request when it ends, so a hang looks like having no users. The sockets tell
 * the two apart. They do not say which listener a log belongs to, so unless the objective names
 * one, it is a listener that stopped answering when the log fell silent.
 */
#pragma once

#include "agent/core/sample.h"
#include "agent/slo/measure/responses.h"

struct interval;
struct objective;

/* Requests that have waited too long at one listener. All zero is none. */
struct overdue {
	double count, longest_ms;
	uint64_t listeners; /* a bit, by its name's hash, for every listener that has such */
};

/* How busy a feed usually is, and for how long it has not been. All zero has seen nothing. */
struct lull {
	double requests, seconds; /* of ordinary times, fading */
	double quiet_requests, quiet_seconds;
	double unexplained; /* seconds of a clear lull in which nothing was overdue */
	double since;	    /* the start of the last busy interval */
	/* Listeners that hang while the feed stays busy are other services'. */
	uint64_t suspects, bystanders[2];
	size_t busy_intervals;
};

struct overdue lull__find_overdue(const struct lull *lull, const struct objective *objective,
				  const struct sample *sample);

/* For each interval in turn, before it is judged. Adds its overdue requests if they are ours. */
void lull__settle(struct lull *lull, const struct objective *objective, struct interval *interval);

/* Whether a listener's place is the one that a config calls `name`. */
bool listener_is_called(const char *place, const char *name);
