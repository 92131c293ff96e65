/* What a process holds of the resources that can run out, and the limits that it is under. */
#pragma once

#include "bpf/lib/workload.h"

/* For each controller; those further up are left out. */
#define CGROUP_LIMITS_MAX 4

enum controller {
	CONTROLLER_MEMORY,
	CONTROLLER_PIDS,
	CONTROLLER_COUNT
};

enum inotify_count {
	INOTIFY_INSTANCES,
	INOTIFY_WATCHES,
	INOTIFY_COUNTS
};

/* A limit of 0 is none, or one that this kernel does not show. */
struct allotment {
	__u32 used, limit;
};

struct process_use {
	struct workload who; /* the process itself */
	__u64 start_ns;
	__u64 cgroup;			/* keys, as in the ledger */
	__u64 limits[CONTROLLER_COUNT]; /* the nearest cgroup_use of each, or 0 */
	__u64 user;			/* the inode of its user namespace, then its real uid */
	__u32 anonymous_pages, threads;
	__u32 is_fork; /* it has not run a program of its own */
	struct allotment fds, users_threads, users_inotify[INOTIFY_COUNTS];
};

/* In pages or in threads, those of the cgroups below included. */
struct cgroup_use {
	__u64 cgroup;	   /* 0 ends a list */
	__u64 used, limit; /* the limit is 0 for a cgroup that has none of its own */
	union {
		__u64 reclaimable; /* the kernel brings it up to date every 2 s */
		__u64 refusals;	   /* of forks in this very cgroup, ever */
	};
};

/* Each list goes from the process's own cgroup upwards. */
struct cgroup_uses {
	struct cgroup_use of[CONTROLLER_COUNT][CGROUP_LIMITS_MAX];
};
