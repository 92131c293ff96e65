/* One block device, from the counts of an interval to its features. */
#pragma once

#include "agent/core/sample.h"
#include "agent/resources/disk/queueing.h"
#include "agent/resources/disk/sysfs.h"

struct disk {
	char name[DISK_NAME_LENGTH];
	uint64_t place_key;
	struct disk_kind kind;
	struct device_habits habits;
	int stat_file;
	struct disk_stat stat;
	bool stat_is_recent;  /* read at the end of the last interval */
	unsigned unanswered;  /* as in its identity */
	double stuck_seconds; /* with requests in flight and none completed */
	struct queueing queueing[DIRECTION_COUNT];
};

/* One interval of a disk, or of all the disks at the bottom layer. */
struct disk_load {
	struct device_sums sums;
	double queue_length;
	double busy;
};

void disk__init(struct disk *disk, const char *name);

/* Give up its descriptor. The disk may still be used. */
void disk__rest(struct disk *disk);

/* Read its accounts, as the baseline for the next interval. */
bool disk__read_stat(struct disk *disk);

/* Add a disk to the sample, and to `host` unless it is stacked. Returns its place, if it has one.
 */
int disk__measure(struct disk *disk, const struct device_sums *traced, struct sample *sample,
		  struct disk_load *host);

/* Say that queueing at some device goes unseen, in the directions that `sums` has requests in. */
void disk_note_blind_spot(struct sample *sample, const struct device_sums *sums,
			  const char *reason);

/* Set the host's totals, and the worst-device features if no device has. */
void disk_load__set_host_features(const struct disk_load *host, struct sample *sample);
