/* The samples' histograms, summed since the start, as Prometheus wants them. */
#pragma once

#include "agent/core/sample.h"
#include "agent/runtime/exposition.h"

#define HISTOGRAM_SERIES_MAX 64

struct histogram_series;

/* All zero is empty. */
struct histograms {
	struct histogram_series *series;
	size_t count, capacity;
	double clock;	  /* the sampled seconds so far */
	uint64_t dropped; /* histograms that found no room */
};

void histograms__add(struct histograms *histograms, const struct sample *sample);
void histograms__write(const struct histograms *histograms, struct exposition *out);
void histograms__release(struct histograms *histograms);
