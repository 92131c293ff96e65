/* What the tracers cannot see of a disk: how it is stacked, its busy time, requests in flight. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/block.h"

#define SYSFS_BLOCK "/sys/block"

struct disk_kind {
	bool bio_based; /* it has no requests, so the kernel's own accounts count its work */
	bool stacked;	/* another device repeats its work */
	bool layered;	/* that device is one that it has claimed, as a volume does */
	bool rotational, spins_down;
	bool optical; /* or a floppy: slow by nature, and failures are routine */
	double prompt_seconds;
};

/* Cumulative, but for `in_flight`. The milliseconds wrap. */
struct disk_stat {
	uint64_t requests[DIRECTION_COUNT];
	uint64_t sectors[DIRECTION_COUNT];
	uint32_t milliseconds[DIRECTION_COUNT];
	uint32_t busy_milliseconds;
	uint32_t in_flight;
};

struct disk_kind disk_kind_read(const char *name);

/* Whether it is a drive without a medium, or a loop device without a file. */
bool disk_has_no_medium(const char *name);

/* A descriptor for disk_stat__read(), or -1. It does not keep the disk from being removed. */
int disk_stat_open(const char *name);
bool disk_stat__read(struct disk_stat *stat, int file);

/*
 * Put the requests, bytes and times between two readings in place of the tracers', which miss some
 * bios. What was awaited stays as the tracers found it, since the readings do not tell.
 */
void disk_stat__count_since(const struct disk_stat *now, const struct disk_stat *before,
			    struct device_sums *sums);

bool disk_in_flight_read(const char *name, unsigned in_flight[DIRECTION_COUNT]);
