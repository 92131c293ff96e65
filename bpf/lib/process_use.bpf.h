/* Reads the parts of process_use.h that more than one collector needs. */
#pragma once

#include "bpf/lib/ledger.bpf.h"
#include "bpf/lib/process_use.h"
#include "vmlinux/limits.h"
#include "vmlinux/waits.h"

#define MM_ANONPAGES 1

static __always_inline u32 anonymous_pages(struct task_struct *task)
{
	struct mm_struct___wait *mm = (void *)BPF_CORE_READ(task, mm);
	struct mm_struct___atomic *old = (void *)mm;
	s64 pages = bpf_core_field_exists(old->rss_stat.count)
			    ? BPF_CORE_READ(old, rss_stat.count[MM_ANONPAGES].counter)
			    : BPF_CORE_READ(mm, rss_stat[MM_ANONPAGES].count);

	return pages > 0 ? pages : 0;
}

/* Who the thread's process is, and its memory, into a zeroed `use`. */
static __always_inline void process_use_begin(struct process_use *use, struct task_struct *task)
{
	struct task_struct *process = BPF_CORE_READ(task, group_leader);

	workload_describe(&use->who, (u64)process, task);
	use->who.pid = BPF_CORE_READ(task, tgid);
	use->start_ns = BPF_CORE_READ(process, start_time);
	use->is_fork = !!(BPF_CORE_READ(process, flags) & PF_FORKNOEXEC);
	use->anonymous_pages = anonymous_pages(task);
}

static __always_inline u64 user_key(struct ucounts___limit *counts)
{
	return (u64)BPF_CORE_READ(counts, ns, ns.inum) << 32 | BPF_CORE_READ(counts, uid.val);
}

/* An entry of an array of int or of long. Both fit 32 bits, and we run only little-endian. */
#define INT_OR_LONG_AT(object, array, index)                                       \
	((u32)kernel_word((u64)(object) + bpf_core_field_offset((object)->array) + \
			  (index)*bpf_core_field_size((object)->array[0])))

static __always_inline void read_inotify(struct allotment *inotify, struct ucounts___limit *counts)
{
	struct user_namespace___limit *namespace = BPF_CORE_READ(counts, ns);
	u32 first;

	if (!bpf_core_enum_value_exists(enum ucount_type___limit, UCOUNT_INOTIFY_INSTANCES___limit))
		return;
	first = bpf_core_enum_value(enum ucount_type___limit, UCOUNT_INOTIFY_INSTANCES___limit);
	for (int i = 0; i < INOTIFY_COUNTS; i++) {
		inotify[i].used = INT_OR_LONG_AT(counts, ucount, first + i);
		inotify[i].limit = INT_OR_LONG_AT(namespace, ucount_max, first + i);
	}
}
