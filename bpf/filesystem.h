#pragma once

#include "bpf/lib/types.h"

/* The key of a mount's place, from the kernel's encoding of its device number. */
#define MOUNT_PLACE(device) (0xf5ULL << 32 | (device))
#define KERNEL_DEVICE(major, minor) ((major) << 20 | (minor))
#define DEVICE_MAJOR(device) ((device) >> 20)
#define DEVICE_MINOR(device) ((device)&0xfffff)

#define SOUGHT_MOUNTS 8

/* Those of one mount that a process still has open. */
struct deleted_files {
	__u64 bytes;
	__u64 largest_bytes;
	__u64 pid; /* this and the names are of the largest */
	char comm[16];
	char name[48];
};

struct sought_mount {
	__u32 device;  /* 0 ends the list */
	__u32 stopped; /* its writers are sought, and not its deleted files */
	struct deleted_files deleted;
};
