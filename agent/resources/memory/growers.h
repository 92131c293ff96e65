/* Who has taken the memory under a limit. */
#pragma once

#include "agent/core/processes/blame.h"

/* The place of a cgroup's limit, or with 0 that of the host's memory. */
int memory_place(struct ledger *names, struct sample *sample, uint64_t cgroup);

struct growers {
	uint64_t cgroup;
	int average; /* growth is counted from this one of a process's averages; -1: from nothing */
	double now;
	/* Processes that count with these pages, whatever the table says. */
	const struct process_use *const *known;
	size_t known_count;
	uint64_t until_ns; /* optional: those that began later do not count */
};

/* By how many pages they have grown in all. */
double growers__total(const struct growers *growers, const struct process_table *table);

void growers__blame(const struct growers *growers, struct process_table *table,
		    struct sample *sample, enum account account, int place);
