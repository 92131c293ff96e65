/* The ledger says who used a resource and who waited for it. Each collector has its own. */
#pragma once

#include "bpf/lib/aging.h"

#define COMM_LENGTH 16
#define LEDGER_ENTRIES 2048
#define CGROUP_NAME_ENTRIES 512
#define CGROUP_NAME_LENGTH 120
#define CGROUP_DEPTH 10

enum account {
	ACCOUNT_NONE,
#define ACCOUNT(name, kind) ACCOUNT_##name,
#include "resources.def"
	ACCOUNT_COUNT
};

/* Processes of one name in one cgroup share an entry, so the short-lived ones add up. */
struct ledger_key {
	__u64 cgroup; /* the hierarchy in the top byte, then the cgroup's id; 0 if unknown */
	__u64 place;  /* the key of a place in the sample; 0 if the charge has none */
	char comm[COMM_LENGTH];
	__u64 account;
};

struct ledger_entry {
	__u64 amount;
	__u64 context; /* a second sum, whose meaning belongs to the account */
	__u64 lead;    /* by how much `pid` leads in a majority vote weighted by amount */
	__u64 process_bits;
	__u64 pid;
};

struct ledger_control {
	__u64 armed; /* set by the agent while a fault is likely */
	__u64 inserted;
	__u64 names_added;
	__u64 overflow[ACCOUNT_COUNT];
};

struct cgroup_name {
	aging_time used_at;
	__u64 parent; /* 0 at the root */
	char name[CGROUP_NAME_LENGTH];
};
