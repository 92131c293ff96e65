#pragma once

#include "vmlinux/cgroup.h"

#define PF_MEMALLOC 0x00000800
#define PF_KTHREAD 0x00200000
#define TASK_UNINTERRUPTIBLE 0x002
#define TASK_KILLABLE 0x102

struct cfs_bandwidth {
	s64 period;
	u64 quota;
	int nr_throttled;
	u64 throttled_time;
} CO_RE;

struct task_group {
	struct cgroup_subsys_state css;
	struct cfs_bandwidth cfs_bandwidth;
} CO_RE;

struct cfs_rq {
	struct rq *rq;
	struct task_group *tg;
	int runtime_enabled;
	s64 runtime_remaining;
	int throttle_count;
} CO_RE;

struct rq {
	struct task_struct *curr;
	u64 nr_switches;
	u64 clock;
	int online;
} CO_RE;

struct sched_entity {
	unsigned char sched_delayed;
	u64 sum_exec_runtime;
	struct sched_entity *parent;
	struct cfs_rq *cfs_rq;
} CO_RE;

struct sched_info {
	u64 run_delay;
	u64 last_arrival;
	u64 last_queued;
} CO_RE;

struct task_io_accounting {
	u64 read_bytes;
	u64 write_bytes;
} CO_RE;

struct mm_struct {
	unsigned long hiwater_rss;
} CO_RE;

struct task_struct {
	unsigned int flags;
	struct mm_struct *mm;
	struct sched_entity se;
	struct sched_info sched_info;
	unsigned int in_iowait : 1;
	int pid;
	int tgid;
	struct task_struct *group_leader;
	unsigned long maj_flt;
	u64 start_time;
	char comm[16];
	struct task_io_accounting ioac;
	struct css_set *cgroups;
	unsigned int __state;
} CO_RE;

/* Before 5.14. */
struct task_struct___state {
	long state;
} CO_RE;

enum cpu_usage_stat {
	CPUTIME_SOFTIRQ,
	CPUTIME_IRQ,
	CPUTIME_STEAL
};

struct kernel_stat {
	unsigned long irqs_sum;
} CO_RE;
