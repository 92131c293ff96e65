/* The writable local filesystems of a mount namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct mount {
	char *path;
	uint32_t device; /* in the kernel's encoding */
};

/* All zero is an empty list. */
struct mounts {
	struct mount *items;
	size_t count, capacity;
	char *fuse_path; /* a writable FUSE filesystem that may be local, or NULL */
	bool has_zfs;
};

/*
 * Replace the list with what a mountinfo file shows: each filesystem once, and none that is
 * read-only, remote, FUSE, hidden by a later mount or reached only through a remote one.
 */
int mounts__read(struct mounts *mounts, FILE *mountinfo);
void mounts__release(struct mounts *mounts);
