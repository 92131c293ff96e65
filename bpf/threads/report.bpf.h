/* The report that is being written. Only one thread of the agent reads the iterators. */
#pragma once

#include "bpf/lib/base.bpf.h"
#include "bpf/threads.h"
#include "vmlinux/waits.h"

#define OFFSET(type, field) bpf_core_field_offset(((struct type *)0)->field)

/* The offset that this kernel lacks is an invalid instruction, so it must stay in its branch. */
#define EITHER_OFFSET(first_exists, first, second) \
	({                                         \
		u64 offset_;                       \
		if (first_exists) {                \
			offset_ = first;           \
			barrier_var(offset_);      \
		} else {                           \
			offset_ = second;          \
			barrier_var(offset_);      \
		}                                  \
		offset_;                           \
	})

struct sweep_control control;
struct wait_report report;

/* The thread, as plain numbers: before 5.12 a global function takes no pointer. */
volatile struct {
	__u64 task, stack, registers;
	__u64 arguments[4], user_stack;
	__u64 mount, dentry; /* of what it waits on, so far as that is known */
	__u64 inode;	     /* the one whose lock it waits for */
} waiter;

static __always_inline u32 kernel_int(u64 address)
{
	u32 value;

	bpf_probe_read_kernel(&value, sizeof(value), (const void *)address);
	return value;
}

static __always_inline struct task_struct___wait *waiting_task(void)
{
	return (void *)waiter.task;
}
