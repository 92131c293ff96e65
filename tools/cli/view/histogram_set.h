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
void histogram_set__release(struct histogram_set *set);
struct histogram_sum *histogram_set__find(const struct histogram_set *set, const char *name,
					  const char *place);

/* By name, and the place with most waiting first. */
void histogram_set__sort(struct histogram_set *set);

/* Widen [first, last] to take in every bucket with a count. Start from HISTOGRAM_BUCKETS and 0. */
void histogram_sum__extend_range(const struct histogram_sum *sum, int *first, int *last);

/* A bucket's inclusive upper edge in milliseconds; the last one's is infinite. */
double latency_edge(int bucket);

/* Milliseconds as "8 us", "16 ms" or "2.1 s". Returns `out`. */
char *latency_words(char *out, size_t size, double milliseconds);
#define LATENCY(milliseconds) latency_words((char[32]){ 0 }, 32, milliseconds)
