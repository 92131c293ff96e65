/* Adds up what each cgroup uses, and every few samples leaves that in a record, by service. */
#pragma once

#include "agent/core/record.h"
#include "agent/history/usage/usage.h"

struct metered;

/* All zero is empty. */
struct meter {
	struct metered *cgroups;
	size_t count, capacity, samples;
	double seconds;
	bool has_reported;
	struct lookups *lookups; /* opened for the first cgroup that may be a container */
};

void meter__add(struct meter *meter, struct record *record);
void meter__release(struct meter *meter);
