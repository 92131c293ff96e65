/* The samples' histograms, summed since the start, as Prometheus wants them. */
#pragma once

#include "agent/features/sample.h"
#include "agent/server/exposition.h"

#define LATENCY_SERIES_MAX 64

struct latency_series;

/* All zero is empty. */
struct latencies {
	struct latency_series *series;
	size_t count, capacity;
	double clock;	  /* the sampled seconds so far */
	uint64_t dropped; /* histograms that found no room */
};

void latencies__add(struct latencies *latencies, const struct sample *sample);
void latencies__write(const struct latencies *latencies, struct exposition *out);
void latencies__release(struct latencies *latencies);
