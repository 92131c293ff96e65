/* The ledger says who used a resource and who waited for it. Each collector has its own. */
#pragma once

#include "bpf/lib/aging.h"

#define COMM_LENGTH 16
#define LEDGER_ENTRIES 2048
#define CGROUP_NAME_ENTRIES 512
#define CGROUP_NAME_LENGTH 120
#define CGROUP_DEPTH 10

/* Accounts that end in WAIT or STALL are in nanoseconds. The others only have to add up. */
enum account {
	ACCOUNT_NONE,
	ACCOUNT_CPU_USE,
	ACCOUNT_CPU_WAIT,
	ACCOUNT_QUOTA_USE,
	ACCOUNT_QUOTA_WAIT,
	ACCOUNT_MAJOR_FAULT_STALL,
	ACCOUNT_SWAP_OUT_STALL,
	ACCOUNT_STARVED_STALL,
	ACCOUNT_CACHE_MISS_STALL,
	ACCOUNT_REFAULT_STALL,
	ACCOUNT_DIRTY_STALL,
	ACCOUNT_MEMORY_USE,
	ACCOUNT_COLD_READ,
	ACCOUNT_CACHE_FILL,
	ACCOUNT_DIRTYING,
	ACCOUNT_DISK_READ_USE,
	ACCOUNT_DISK_READ_WAIT,
	ACCOUNT_DISK_WRITE_USE,
	ACCOUNT_DISK_WRITE_WAIT,
	ACCOUNT_IO_LIMIT_USE,
	ACCOUNT_IO_LIMIT_WAIT,
	ACCOUNT_FILESYSTEM_USE,
	ACCOUNT_NET_IN_USE,
	ACCOUNT_NET_IN_LOSS,
	ACCOUNT_NET_OUT_USE,
	ACCOUNT_NET_OUT_WAIT,
	ACCOUNT_NET_RETRANSMIT,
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
