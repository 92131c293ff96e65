/* One block device, from the counts of an interval to its features. */
#pragma once

#include "agent/core/sample.h"
#include "agent/resources/disk/pace.h"
#include "agent/resources/disk/queueing.h"
#include "agent/resources/disk/sysfs.h"

#define TROUBLES_MAX 32

struct disk {
	char name[DISK_NAME_LENGTH];
	uint64_t place_key;
	struct disk_kind kind;
	struct device_habits habits;
	struct pace pace;
	int stat_file;
	struct disk_stat stat;
	bool stat_is_recent;	     /* read at the end of the last interval */
	unsigned unanswered, status; /* as in its identity */
	double stuck_seconds;	     /* with requests in flight and none completed */
	struct queueing queueing[DIRECTION_COUNT];
};

/* One interval of a disk, or of all the disks at the bottom layer. */
struct disk_load {
	struct device_sums sums;
	double queue_length;
	double busy;
};

struct trouble {
	int place;
	bool layered;
	struct slowness slowness;
	double hung_seconds;
	uint64_t failed[DIRECTION_COUNT];
	unsigned status;
};

struct troubles {
	size_t count;
	struct trouble items[TROUBLES_MAX];
};

/* What the disks of one sample add up to. */
struct disk_totals {
	double now; /* the sum of the samples' lengths */
	struct disk_load load;
	struct troubles troubles;
};

void disk__init(struct disk *disk, const char *name);

/* Give up its descriptor. The disk may still be used. */
void disk__rest(struct disk *disk);

/* Read its accounts, as the baseline for the next interval. */
bool disk__read_stat(struct disk *disk);

/* Add a disk to the sample, and to the totals. Returns its place, if it has one. */
int disk__measure(struct disk *disk, const struct device_sums *traced, struct sample *sample,
		  struct disk_totals *totals);

/* Say that queueing at some device goes unseen, in the directions that `sums` has requests in. */
void disk_note_blind_spot(struct sample *sample, const struct device_sums *sums,
			  const char *reason);

/* Set the host's totals, and the worst-device features if no device has. */
void disk_load__set_host_features(const struct disk_load *host, struct sample *sample);
