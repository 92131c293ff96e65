/* The names of the kernel functions in a report's stack. */
#pragma once

#include "agent/resources/threads/skeleton.h"

#define FRAME_SLOTS 512

/* All zero is an empty cache. */
struct frames {
	size_t count;
	struct frame {
		__u64 address;
		char name[40];
	} slots[FRAME_SLOTS];
};

/* `names` ends in NULL, and is good until the next call. A name that is not known is "". */
void frames__name(struct frames *frames, struct threads_bpf *bpf, const struct wait_report *report,
		  const char *names[FRAMES_MAX + 1]);
