/* The usage of the heaviest services over a period, in all and in equal slices of it. */
#pragma once

#include "agent/history/usage/usage.h"

#define SERIES_MAX 128

struct series {
	struct service_usage total;
	struct usage slices[];
};

/* All zero but for the first three is empty. */
struct series_set {
	double since, until;
	size_t slice_count;
	double seconds, *slice_seconds; /* that were measured */
	size_t count;
	struct series *of[SERIES_MAX];
};

/* Add what usages_to_json() made of the seconds up to `end`. */
int series_set__add(struct series_set *set, const json_t *usages, double end);
void series_set__release(struct series_set *set);

/* The heaviest first. */
void series_set__sort(struct series_set *set);

/* The totals, as usages_to_json() gives them; NULL if there are none. */
json_t *series_set__to_json(const struct series_set *set);
