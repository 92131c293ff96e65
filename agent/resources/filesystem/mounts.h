/* The writable local filesystems of a mount namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Those that are asked more than their space. */
enum filesystem_type {
	FILESYSTEM_OTHER,
	FILESYSTEM_EXT4,
	FILESYSTEM_XFS,
	FILESYSTEM_BTRFS
};

struct mount {
	char *path;
	uint32_t device; /* in the kernel's encoding */
	enum filesystem_type type;
	bool read_only; /* the filesystem is, though nobody seems to have asked for that */
	bool emergency; /* it says that an error has made it read-only */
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
 * read-only on purpose, remote, FUSE, hidden by a later mount or reached only through a remote one.
 * `of_init` is optional: the host's own view, where ours may be a sandbox's.
 */
int mounts__read(struct mounts *mounts, FILE *mountinfo, FILE *of_init);
void mounts__release(struct mounts *mounts);
