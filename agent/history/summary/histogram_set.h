/* Latency histograms, summed over samples for each name and place. */
#pragma once

#include "agent/core/sample.h"

struct histogram_sum {
	char name[64];
	char place[PLACE_NAME_MAX]; /* "" for the whole host */
	uint64_t count, sum_ns;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* All zero is empty. */
struct histogram_set {
	struct histogram_sum *items;
	size_t count, capacity;
};

int histogram_set__add(struct histogram_set *set, const struct sample *sample);
int histogram_set__add_one(struct histogram_set *set, const struct histogram *added,
			   const char *place);
void histogram_set__release(struct histogram_set *set);
struct histogram_sum *histogram_set__find(const struct histogram_set *set, const char *name,
					  const char *place);

/* By name, and the place with most waiting first. */
void histogram_set__sort(struct histogram_set *set);

/* Widen [first, last] to take in every bucket with a count. Start from HISTOGRAM_BUCKETS and 0. */
void histogram_sum__extend_range(const struct histogram_sum *sum, int *first, int *last);
