/* One objective in the running agent: its feed, its intervals, its models and its incidents. */
#pragma once

#include "agent/runtime/exposition.h"
#include "agent/slo/explain/episode.h"
#include "agent/slo/explain/outcome.h"
#include "agent/slo/feeds/feed.h"
#include "agent/slo/measure/condition.h"
#include "agent/slo/trainer.h"

struct tracker {
	struct objective objective;
	struct interval_queue queue;
	struct feed *feed;	     /* NULL for a predicate, and for sockets */
	struct condition *condition; /* NULL for the others */
	struct trainer *trainer;
	/* They only grow, as counters must: an interval that is amended counts in both states. */
	size_t intervals[SLO_UNKNOWN + 1], amended[SLO_UNKNOWN + 1];
	struct outcome latest, violation; /* valid once `intervals` has counted one */
	unsigned int holding;		  /* intervals for which the incident stays open */
	struct episode episode;
};

/* Takes `trainer` over, even if it fails. */
struct tracker *tracker__open(struct event_base *events, const struct objective *objective,
			      struct trainer *trainer);
void tracker__close(struct tracker *tracker);

void tracker__observe(struct tracker *tracker, struct record *record);

/* While the objective is being missed, its part of the incident; else NULL. */
json_t *tracker__violation(const struct tracker *tracker);

/* One element of `slo show`. */
json_t *tracker__to_json(const struct tracker *tracker);

void trackers_expose(struct tracker *const *trackers, size_t count, struct exposition *out);
