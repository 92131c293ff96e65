/* Puts the OOM kills of a sample into it, with who died and who took the memory. */
#pragma once

#include "agent/core/processes/table.h"
#include "agent/core/sample.h"
#include "bpf/paging.h"

#define KILL_LOOPS_MAX 32

/* The kills under one limit that came close after each other. */
struct kill_loop {
	uint64_t cgroup;
	uint32_t name_hash; /* a restarted service has a new cgroup of the same path */
	unsigned count;
	double last_at;
};

/* Set the first two. */
struct kills {
	struct ledger *names;
	double host_bytes;
	uint64_t without_room;
	struct kill_loop loops[KILL_LOOPS_MAX];
};

void kills__drain(struct kills *kills, struct oom_log *log, struct process_table *table,
		  struct sample *sample, double now);

/* When the latest kill for the limit of that cgroup was, if that is recent; else NaN. */
double kills__latest(const struct kills *kills, uint64_t cgroup, double now);
