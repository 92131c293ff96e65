/* The host's own tables: open files, pids, and conntrack. */
#pragma once

#include "agent/resources/limits/pools.h"

enum host_file {
	HOST_FILE_NR,
	HOST_PID_MAX,
	HOST_THREADS_MAX,
	HOST_CONNTRACK_COUNT,
	HOST_CONNTRACK_MAX,
	HOST_FILES
};

/* All zero has opened nothing. The files stay open, since a host that is out of them opens none. */
struct host_tables {
	bool is_open[HOST_FILES];
	int files[HOST_FILES];
	double read_at, pid_limit;
	bool any_followed;
};

/* `threads` is the host's count, or NaN. */
void host_tables__read(struct host_tables *host, struct pools *pools, double threads, double now);
void host_tables__close(struct host_tables *host);
