/* What the agent itself costs. NaN where the kernel does not say. */
#pragma once

#include "agent/core/collect/sampler.h"

double usage_resident_bytes(void);

/* The kernel memory of the collectors' maps. */
double usage_map_bytes(const struct bpf_object *const objects[RESOURCE_COUNT]);
