/* Keeps a verdict from flapping: a fault needs two samples to be raised, and three to be cleared.
 */
#pragma once

#include "agent/core/findings/verdict.h"

/* From here a sample speaks for a fault. */
#define HOLDING_PROBABILITY 0.5F

/* All zero is a fault that has not been seen. */
struct debounce {
	bool started;
	bool holds;
	float credit;
	enum severity severity;
	int milder_samples;
};

/* Take one sample's probability (NaN if not assessed), and say whether the fault now holds. */
bool debounce__holds(struct debounce *debounce, float probability, float sample_seconds);

/* Call first to let this one sample raise the fault. */
void debounce__hasten(struct debounce *debounce, float probability);

/* The same for an event, which holds in the samples that have it and in no others. */
bool debounce__happened(struct debounce *debounce, float probability);

/* A severity rises at once, and falls only when three samples in a row say so. */
enum severity debounce__severity(struct debounce *debounce, enum severity latest);
