/* Turns what processes hold into a sample's charges, from which a finding gets its parties. */
#pragma once

#include "agent/core/processes/table.h"
#include "agent/core/sample.h"

/* Who answers for a process, within one cgroup. */
enum kinship {
	KIN_NONE,
	KIN_FORKS,    /* a parent for its workers */
	KIN_CHILDREN, /* a parent also for any child of one thread, which is a pid that it took */
};

struct blame {
	struct sample *sample;
	enum account account;
	int place;
	enum kinship kinship;
	double (*weigh)(const struct process_entry *process, const void *context);
	const void *context;
};

/* Visits every process, so it is for while a fault holds. */
void process_table__blame(struct process_table *table, const struct blame *blame);

/* One process alone. Only the first three fields of `blame` are used. NULL is nobody. */
void process__charge(const struct process_entry *process, const struct blame *blame, double amount);

/* The sample's place for a cgroup that has a process in or below it, or NO_PLACE. */
int process_table__cgroup_place(const struct process_table *table, struct sample *sample,
				uint64_t cgroup);
