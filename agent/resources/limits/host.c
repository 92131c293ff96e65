#include "agent/resources/limits/host.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* How often tables that are nearly empty are read. */
#define REST_SECONDS 3.5
/* Once pids have wrapped around, the lowest are not given out again. */
#define RESERVED_PIDS 300

static const char *const paths[HOST_FILES] = {
	[HOST_FILE_NR] = "/proc/sys/fs/file-nr",
	[HOST_PID_MAX] = "/proc/sys/kernel/pid_max",
	[HOST_THREADS_MAX] = "/proc/sys/kernel/threads-max",
	[HOST_CONNTRACK_COUNT] = "/proc/sys/net/netfilter/nf_conntrack_count",
	[HOST_CONNTRACK_MAX] = "/proc/sys/net/netfilter/nf_conntrack_max",
};

/* Returns the file's first number, or NaN. Those of conntrack come and go with its module. */
static double read_numbers(struct host_tables *host, enum host_file file, double *last)
{
	char text[80], *end;
	ssize_t size;
	double first;

	if (!host->is_open[file])
		host->files[file] = open(paths[file], O_RDONLY | O_CLOEXEC);
	size = host->files[file] < 0 ? 0 : pread(host->files[file], text, sizeof(text) - 1, 0);
	host->is_open[file] = size > 0;
	if (size <= 0) {
		if (host->files[file] >= 0)
			close(host->files[file]);
		return NAN;
	}
	text[size] = '\0';
	first = strtod(text, &end);
	while (last && *end == '\t')
		*last = strtod(end + 1, &end);
	return first;
}

static bool read_table(struct pools *pools, enum limit_kind kind, double used, double limit,
		       double now)
{
	bool is_known = !isnan(used) && !isnan(limit);

	pools__read(pools,
		    &(struct pool_reading){ .kind = kind,
					    .used = is_known ? used : 0,
					    .limit = is_known ? limit : 0 },
		    now);
	return limit > 0 && used >= TREND_FOLLOWED_FROM * limit;
}

void host_tables__read(struct host_tables *host, struct pools *pools, double threads, double now)
{
	bool is_due = !host->read_at || now - host->read_at >= REST_SECONDS;
	double used, limit = NAN;

	if (is_due) {
		host->read_at = now;
		host->pid_limit = fmin(read_numbers(host, HOST_PID_MAX, NULL) - RESERVED_PIDS,
				       read_numbers(host, HOST_THREADS_MAX, NULL));
	}
	read_table(pools, LIMIT_HOST_PIDS, threads, host->pid_limit, now);
	if (!is_due && !host->any_followed)
		return;
	used = read_numbers(host, HOST_FILE_NR, &limit);
	host->any_followed = read_table(pools, LIMIT_HOST_FDS, used, limit, now);
	used = read_numbers(host, HOST_CONNTRACK_COUNT, NULL);
	limit = used > 0 ? read_numbers(host, HOST_CONNTRACK_MAX, NULL) : NAN;
	host->any_followed |= read_table(pools, LIMIT_CONNTRACK, used, limit, now);
}

void host_tables__close(struct host_tables *host)
{
	for (int file = 0; file < HOST_FILES; file++)
		if (host->is_open[file])
			close(host->files[file]);
}
