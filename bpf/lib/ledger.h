/* The ledger says who used a resource and who waited for it. Each collector has its own. */
#pragma once

#include "bpf/lib/aging.h"
#include "bpf/lib/workload.h"

#define LEDGER_ENTRIES 2048
#define CGROUP_NAME_ENTRIES 512
#define CGROUP_NAME_LENGTH 120
#define CGROUP_DEPTH 10

enum account {
	ACCOUNT_NONE,
#define ACCOUNT(name, ...) ACCOUNT_##name,
#include "resources.def"
	ACCOUNT_COUNT
};

/* A workload has an entry for each name in it; in a crowded ledger, one with no name or cgroup. */
struct ledger_key {
	__u64 workload; /* 0 if no process is known */
	__u64 cgroup;	/* the hierarchy in the top byte, then the cgroup's id; 0 if unknown */
	__u64 place;	/* the key of a place in the sample; 0 if the charge has none */
	char comm[COMM_LENGTH];
	__u64 account;
};

struct ledger_entry {
	__u64 amount;
	__u64 context; /* a second sum, whose meaning belongs to the account */
	__u64 process_bits;
	__u64 cgroup; /* of the first charge */
	struct workload workload;
};

struct cgroup_name {
	aging_time used_at; /* 0 until the rest is filled in */
	__u64 parent;	    /* 0 at the root */
	char name[CGROUP_NAME_LENGTH];
};

struct ledger_control {
	__u64 armed;	    /* set by the agent while a fault is likely */
	__u64 names_scarce; /* set by the agent while it has to forget names of cgroups */
	__u64 capacity;
	__s64 entries; /* tracers add to it, and the agent subtracts */
	__u64 names_added;
	__u64 overflow[ACCOUNT_COUNT]; /* since the last drain */
	union {
		struct ledger_entry entry;
		struct cgroup_name name;
	} blank; /* always zero: new entries are filled in place, to spare the stack */
};
