#pragma once

#include "bpf/lib/types.h"

/* The key of a mount's place, from the kernel's encoding of its device number. */
#define MOUNT_PLACE(device) (0xf5ULL << 32 | (device))
#define KERNEL_DEVICE(major, minor) ((major) << 20 | (minor))
