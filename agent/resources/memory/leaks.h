/* Follows the memory of processes under each limit, and finds where it grows towards one. */
#pragma once

#include "agent/core/trend.h"
#include "agent/resources/memory/kills.h"

#define BUDGETS_MAX 256

/* Pages in use that are not the private pages of a process, over a few seconds. */
struct overhead {
	double since, least, private_pages;
};

/* The memory under one limit, in pages. */
struct budget {
	uint64_t cgroup; /* 0 for the host */
	double used, limit, private_pages, read_at;
	struct overhead older, newer;
	double killed_at, rate;
	struct trend trend;
};

/* All zero has seen nothing. */
struct leaks {
	struct budget host;
	struct budget *budgets;
	size_t count, capacity;
};

/* The host's memory is in pages; with a NaN `host_used`, only cgroups are judged. */
void leaks__judge(struct leaks *leaks, struct process_table *table, const struct kills *kills,
		  double host_used, double host_total, struct sample *sample, double now);
void leaks__release(struct leaks *leaks);
