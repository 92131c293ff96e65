/* What /proc says of the process that is being read. Any of this may block. */
#pragma once

#include <sys/types.h>

#include "agent/core/stacks/unwind/image.h"
#include "bpf/stacks.h"

/* As much as is mapped from `address` on, or -1. */
ssize_t target_read(pid_t pid, uint64_t address, void *out, size_t size);

/* Whether the thread has not run since this was taken. */
bool target_still_waits(const struct snapshot_head *head);

/* Its effective user, and its pid in its own namespace. */
bool target_identify(pid_t pid, uid_t *user, pid_t *own_pid);

int target_open_root(pid_t pid);

/* Fill in the image's modules, with no file open yet. False if there are none. */
bool target_list_modules(pid_t pid, struct image *image);
