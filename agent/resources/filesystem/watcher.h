/* A thread that measures the mounts, since statvfs() can block for as long as it likes. */
#pragma once

#include "agent/resources/filesystem/probe.h"

#define SURVEY_MOUNTS 32

/* The mounts that have stopped or are fullest, in no order. */
struct survey {
	size_t count;
	bool has_zfs;
	char blind_spot[160]; /* why some filesystem is not measured; empty if all are */
	struct mount_usage mounts[SURVEY_MOUNTS];
};

struct filesystem_bpf;
struct watcher;

/* Returns once the first survey is made, or has taken too long. `bpf` is optional. */
struct watcher *watcher__start(struct filesystem_bpf *bpf);

/* False if its thread is stuck, and may yet come back to use `bpf`. */
bool watcher__stop(struct watcher *watcher);

/*
 * Bring `survey` up to date without blocking; it stays as it is if there is no newer one. An error
 * says that the thread is stuck, and where.
 */
int watcher__latest(struct watcher *watcher, struct survey *survey);
