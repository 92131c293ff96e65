/* Latency histograms, summed over samples for each name and place. */
#pragma once

#include "agent/features/sample.h"

struct latency {
	char name[64];
	char place[PLACE_NAME_MAX]; /* "" for the whole host */
	uint64_t count, sum_ns;
	uint64_t buckets[HISTOGRAM_BUCKETS];
};

/* All zero is empty. */
struct latency_set {
	struct latency *items;
	size_t count, capacity;
};

int latency_set__add(struct latency_set *latencies, const struct sample *sample);
void latency_set__release(struct latency_set *latencies);
struct latency *latency_set__find(const struct latency_set *latencies, const char *name,
				  const char *place);

/* By name, and the place with most waiting first. */
void latency_set__sort(struct latency_set *latencies);

/* Widen [first, last] to take in every bucket with a count. Start from HISTOGRAM_BUCKETS and 0. */
void latency__extend_range(const struct latency *latency, int *first, int *last);

/* A bucket's inclusive upper edge in milliseconds; the last one's is infinite. */
double latency_edge(int bucket);

/* Milliseconds as "8 us", "16 ms" or "2.1 s". Returns `out`. */
char *latency_words(char *out, size_t size, double milliseconds);
#define LATENCY(milliseconds) latency_words((char[32]){ 0 }, 32, milliseconds)
