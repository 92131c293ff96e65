#pragma once

#include "bpf/lib/histogram.h"

#define IRQ_STAT_WORDS 32
/* The kernel's NR_SOFTIRQS. Their order has not changed since 2.6. */
#define SOFTIRQ_KINDS 10

/* Cumulative, per CPU. */
struct sched_counters {
	__u64 wait_ns;
	__u64 long_wait_ns;
	__u64 busy_ns;	 /* up to `turned_at` */
	__u64 turned_at; /* monotonic time when the CPU last left or entered idle; 0 if never */
	__u64 busy;	 /* which of the two that was */
	__u64 unowned_use_ns; /* short slices and waits not yet charged to anybody */
	__u64 unowned_wait_ns;
	__u64 waits[HISTOGRAM_BUCKETS];
};

struct interrupt_reading {
	__u64 hard_ns, soft_ns;
	__u32 passes[SOFTIRQ_KINDS]; /* these wrap */
	/* Of the CPU's ksoftirqd, whose time is part of `soft_ns`. */
	__u64 thread_ns, thread_wait_ns, thread_pid;
};

/* The kernel's own accounts of one CPU, as of the last run of read_cpus. */
struct cpu_reading {
	__u64 online;
	__u64 busy;
	__u64 switches;
	__u32 interrupts; /* wraps */
	struct interrupt_reading work;
	__u64 steal_ns;
	__u64 clock;
};

/* The key of a CPU's place. */
#define CPU_PLACE(cpu) ((__u64)(cpu) + 1)
