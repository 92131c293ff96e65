/* What the agent itself costs. NaN where the kernel does not say. */
#pragma once

#include "agent/collect/sampler.h"

double usage_resident_bytes(void);

/* The kernel memory of the collectors' maps. */
double usage_map_bytes(const struct collector_status collectors[COLLECTOR_COUNT]);
