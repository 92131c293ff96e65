/* Works out the ports in use for each destination from the connections that began and ended. */
#pragma once

#include "agent/resources/limits/pools.h"

/* TIME_WAIT lasts for 60 s. */
#define LINGER_STEPS 12
#define LINGER_STEP_SECONDS 5

struct port_use {
	uint64_t key;
	uint64_t opened, closed, refused, lingering; /* as last read */
	uint32_t open;
	uint32_t lingerers[LINGER_STEPS + 1]; /* by when they began to */
	long step;
	float waiting; /* in TIME_WAIT */
	float used;    /* as far as we have seen */
};

/* All zero has seen nothing. */
struct ports {
	struct port_use uses[DESTINATIONS];
	bool is_active[DESTINATIONS];
};

void ports__read(struct ports *ports, struct destination *destinations, uint8_t *changed,
		 struct pools *pools, double elapsed, double now);

/* The index of the destination with that key, or -1. */
int ports__find(const struct ports *ports, uint64_t key);

/* "10.0.0.5:6379", and its network namespace if that is not `ours`. */
void destination__name(const struct destination *destination, uint32_t ours, char *out,
		       size_t size);
