/* A thread that measures the mounts, since statvfs() can block for as long as it likes. */
#pragma once

#include "agent/core/sample.h"

#define SURVEY_MOUNTS 32

struct mount_usage {
	uint32_t device;
	float space_used, inodes_used; /* shares; the second is NaN where inodes have no limit */
	float fill_rate;
	double bytes_used, bytes_free;
	double measured_at;
	int error; /* the errno of the last attempt, or 0 */
	char path[PLACE_NAME_MAX];
};

/* The fullest mounts, in no order. */
struct survey {
	size_t count;
	bool has_zfs;
	char blind_spot[160]; /* why some filesystem is not measured; empty if all are */
	struct mount_usage mounts[SURVEY_MOUNTS];
};

struct watcher;

/* Returns once the first survey is made, or has taken too long. */
struct watcher *watcher__start(void);
void watcher__stop(struct watcher *watcher);

/*
 * Bring `survey` up to date without blocking; it stays as it is if there is no newer one. An error
 * says that the thread is stuck, and where.
 */
int watcher__latest(struct watcher *watcher, struct survey *survey);

/* The higher of its two shares. */
float mount_usage__fullness(const struct mount_usage *usage);
