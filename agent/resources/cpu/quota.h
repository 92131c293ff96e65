#pragma once

#include "agent/core/collect/collector.h"

/* The worst cgroup's last reading, kept for intervals that are shorter than its quota period. */
struct quota_memory {
	uint64_t cgroup;
	double share;
	double seconds_left;
};

/* Turn the sample's quota charges into the quota features. */
void quota__measure(struct quota_memory *memory, struct ledger *ledger, struct sample *sample);
