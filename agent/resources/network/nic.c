#include "agent/resources/network/nic.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "agent/core/collect/collector.h"
#include "util/array.h"

/* Older drops cannot be told from those of this moment. */
#define RECENT_SECONDS 5.0

static uint64_t read_number(const char *directory, const struct interface *interface,
			    const char *name)
{
	char path[PATH_MAX], text[32];
	FILE *file;
	bool read;

	snprintf(path, sizeof(path), "%s/%.*s/%s", directory, INTERFACE_NAME_LENGTH,
		 interface->name, name);
	file = fopen(path, "re");
	if (!file)
		return 0;
	read = fgets(text, sizeof(text), file);
	fclose(file);
	return read ? strtoull(text, NULL, 10) : 0;
}

bool nic_counters__read(struct nic_counters *counters, const char *directory,
			const struct interface *interface)
{
	/* Drivers use any of these, and some several. */
	static const char *const names[] = { "statistics/rx_missed_errors",
					     "statistics/rx_fifo_errors",
					     "statistics/rx_over_errors" };

	/* The name may be another interface's, if this one is in a different namespace. */
	if (read_number(directory, interface, "ifindex") != (uint32_t)interface->key)
		return false;
	counters->missed = 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint64_t count = read_number(directory, interface, names[i]);

		counters->missed = MAX(counters->missed, count);
	}
	counters->dropped = read_number(directory, interface, "statistics/rx_dropped");
	return true;
}

/*
 * The stack goes on dropping while rx_dropped is read, so the driver's part is only known to lie
 * between two bounds. Count what the lower one has gained on all that was accounted for.
 */
static uint64_t new_driver_drops(struct nic *nic, const struct nic_counters *counters, bool afresh)
{
	int64_t least = counters->dropped - counters->after.stack_drops;
	int64_t most = counters->dropped - counters->before.stack_drops;
	int64_t gained = least - nic->driver_drops;

	if (afresh || most < nic->driver_drops) {
		nic->driver_drops = most;
		return 0;
	}
	nic->driver_drops = MAX(nic->driver_drops, least);
	return MAX(gained, 0);
}

uint64_t nic__new_overflows(struct nic *nic, const struct nic_counters *counters, double now)
{
	bool afresh = nic->key != counters->after.key || now - nic->seen_at > RECENT_SECONDS;
	uint64_t missed = afresh ? 0 : counter_delta(counters->missed, nic->missed);
	uint64_t dropped = new_driver_drops(nic, counters, afresh);

	nic->key = counters->after.key;
	nic->missed = counters->missed;
	nic->seen_at = now;
	/*
	 * ENA, and mlx5 in older kernels, report a full ring only in rx_dropped. A driver that has
	 * a counter for it means something else by that, and some add what XDP drops on purpose.
	 */
	return counters->missed || counters->after.runs_xdp ? missed : dropped;
}
