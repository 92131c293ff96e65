/* What the stack programs and their reader exchange. */
#pragma once

#include "bpf/lib/types.h"

#define KERNEL_FRAMES 48
/* Room for struct pt_regs, on x86-64 and arm64. */
#define REGISTER_WORDS 48
#define USER_STACK_BYTES 32768
#define USER_STACK_CHUNK 2048

/* Why an id is in the map `wanted`. */
#define WANT_THREAD 1
#define WANT_PROCESS 2
#define WANT_FAMILY 4

enum thread_activity {
	ACTIVITY_RUNNABLE,
	ACTIVITY_ASLEEP,
	ACTIVITY_UNINTERRUPTIBLE,
};

struct snapshot_head {
	__u32 pid, tid;
	__u32 family; /* in a tick, the nearest ancestor with WANT_FAMILY or 0; else the parent */
	__u16 activity;
	__u16 has_memory; /* it is no kernel thread */
	__u64 switches;
	char comm[16]; /* of the process */
};

/* A thread at one moment. Of one that the iterator finds runnable, only the head is filled. */
struct snapshot {
	struct snapshot_head head;
	__u64 registers[REGISTER_WORDS];
	__u64 kernel[KERNEL_FRAMES]; /* ends early with 0 */
};

struct user_stack {
	__u64 address, size;
	__u8 bytes[USER_STACK_BYTES];
};

struct tick_sample {
	struct snapshot snapshot;
	struct user_stack stack;
};
