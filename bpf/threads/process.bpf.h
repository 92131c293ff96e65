/* What the waiter's process holds, and the limits of its cgroups (bpf/lib/process_use.h). */
#pragma once

#include "bpf/lib/process_use.bpf.h"
#include "bpf/threads/cgroups.bpf.h"
#include "vmlinux/mm.h"

#define CHUNK_WORDS 32
#define CHUNK_FDS (CHUNK_WORDS * 64)
#define FDS_MAX (1 << 20)
#define COST_OF_CHUNK 1
/* The kernel's ways to say "no limit" are above these. */
#define UNLIMITED_PAGES (1ULL << 40)
#define UNLIMITED_PIDS (4 << 20)

const volatile __u32 page_bytes = 1;

struct process_report process_report;
__u64 fd_words[CHUNK_WORDS];

__noinline int count_bits(u64 word)
{
	word -= word >> 1 & 0x5555555555555555;
	word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
	return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

/* Of the first `bits` bits at an address, or of a chunk if that is less. */
__noinline int count_chunk(u64 address, u64 bits)
{
	u64 bytes = (bits + 63) / 64 * sizeof(u64);
	int count = 0;

	barrier_var(bytes);
	bpf_probe_read_kernel(fd_words, bytes < sizeof(fd_words) ? bytes : sizeof(fd_words),
			      (void *)address);
	for (u64 i = 0; i < CHUNK_WORDS && i * 64 < bits; i++) {
		u64 left = bits - i * 64;

		count += count_bits(fd_words[i] << (left < 64 ? 64 - left : 0));
	}
	return count;
}

/* Descriptors above the limit take no room from new ones. */
__noinline int count_fds(u64 limit)
{
	struct task_struct___limit *task = (void *)waiter.task;
	struct fdtable___limit *table = BPF_CORE_READ(task, files, fdt);
	u64 bitmap = (u64)BPF_CORE_READ(table, open_fds), size = BPF_CORE_READ(table, max_fds);
	int count = 0;

	size = size < limit ? size : limit;
	for (u64 first = 0; first < FDS_MAX && first < size; first += CHUNK_FDS)
		count += count_chunk(bitmap + first / 8, size - first);
	control.allowance -= size / CHUNK_FDS % (FDS_MAX / CHUNK_FDS + 1) * COST_OF_CHUNK;
	return count;
}

static __always_inline u32 soft_limit(u64 value)
{
	return value >> 31 ? 0 : value;
}

__noinline int report_user(void)
{
	struct task_struct___limit *task = (void *)waiter.task;
	const struct cred___limit *cred = BPF_CORE_READ(task, real_cred);
	struct process_use *use = &process_report.use;
	struct ucounts___limit *counts;

	use->user = BPF_CORE_READ(cred, uid.val);
	/* Root is exempt. */
	if (use->user)
		use->users_threads.limit =
			soft_limit(BPF_CORE_READ(task, signal, rlim[RLIMIT_NPROC].rlim_cur));
	if (bpf_core_field_exists(cred->user->processes)) {
		use->users_threads.used = BPF_CORE_READ(cred, user, processes.counter);
		return 0;
	}
	counts = BPF_CORE_READ(cred, ucounts);
	use->user = user_key(counts);
	read_inotify(use->users_inotify, counts);
	if (bpf_core_field_exists(counts->rlimit))
		use->users_threads.used =
			INT_OR_LONG_AT(counts, rlimit,
				       bpf_core_enum_value(enum rlimit_type___limit,
							   UCOUNT_RLIMIT_NPROC___rlimit));
	else
		use->users_threads.used = INT_OR_LONG_AT(
			counts, ucount,
			bpf_core_enum_value(enum ucount_type___limit, UCOUNT_RLIMIT_NPROC___limit));
	return 0;
}

#define STATISTIC(table, name) \
	((s64)kernel_word(     \
		(table) +      \
		sizeof(long) * bpf_core_enum_value(enum node_stat_item___limit, name##___limit)))

/* 6.10 dropped the unused entries of the table (commit ff48c71c26aa); ours come before those. */
static __always_inline u64 reclaimable_pages(u64 group)
{
	u64 table;
	s64 pages;

	if (bpf_core_field_exists(((struct mem_cgroup___limit *)0)->vmstats))
		table = (u64)BPF_CORE_READ((struct mem_cgroup___limit *)group, vmstats);
	else
		table = group + EITHER_OFFSET(bpf_core_field_exists(
						      ((struct mem_cgroup___array *)0)->vmstats),
					      OFFSET(mem_cgroup___array, vmstats),
					      OFFSET(mem_cgroup___embedded, vmstats));
	pages = STATISTIC(table, NR_SLAB_RECLAIMABLE_B);
	pages = pages > 0 ? (u64)pages / page_bytes : 0;
	pages += STATISTIC(table, NR_INACTIVE_FILE) + STATISTIC(table, NR_ACTIVE_FILE);
	return pages > 0 ? pages : 0;
}

static __always_inline void name_cgroup(struct cgroup_use *use, u64 css)
{
	struct cgroup *cgroup = BPF_CORE_READ((struct cgroup_subsys_state *)css, cgroup);

	use->cgroup = cgroup_key(cgroup);
	/* Those of cgroup v2 are on the way to the thread's own. */
	if (use->cgroup >> 56)
		cgroup_remember((u64)cgroup);
}

/* These two return 1 if they filled in the entry. */
__noinline int report_memory_limit(u64 css, u32 index)
{
	struct cgroup_use *use =
		&process_report.cgroups.of[CONTROLLER_MEMORY][index % CGROUP_LIMITS_MAX];
	struct mem_cgroup *group = (void *)css;
	u64 high, max;

	if (!bpf_core_field_exists(group->memory))
		return 0;
	high = BPF_CORE_READ(group, memory.high);
	max = BPF_CORE_READ(group, memory.max);
	if (high >= UNLIMITED_PAGES && max >= UNLIMITED_PAGES)
		return 0;
	use->limit = high < max ? high : max;
	use->used = BPF_CORE_READ(group, memory.usage.counter);
	use->reclaimable = reclaimable_pages(css);
	name_cgroup(use, css);
	return 1;
}

/* A refusal is counted in the cgroup of the thread that forks, so that one is always listed. */
__noinline int report_pids_limit(u64 css, u32 index)
{
	struct cgroup_use *use =
		&process_report.cgroups.of[CONTROLLER_PIDS][index % CGROUP_LIMITS_MAX];
	struct pids_cgroup___limit *group = (void *)css;
	u64 limit;

	if (!bpf_core_field_exists(group->limit))
		return 0;
	limit = BPF_CORE_READ(group, limit.counter);
	if (index && limit >= UNLIMITED_PIDS)
		return 0;
	use->limit = limit < UNLIMITED_PIDS ? limit ?: 1 : 0;
	use->used = BPF_CORE_READ(group, counter.counter);
	if (bpf_core_field_exists(group->events_limit))
		use->refusals = BPF_CORE_READ(group, events_limit.counter);
	else
		use->refusals = INT_OR_LONG_AT(
			group, events_local,
			bpf_core_enum_value(enum pidcg_event___limit, PIDCG_FORKFAIL___limit));
	name_cgroup(use, css);
	return 1;
}

static __always_inline int pids_controller(void)
{
	return bpf_core_enum_value_exists(enum cgroup_subsys_id___limit, pids_cgrp_id___limit)
		       ? (int)bpf_core_enum_value(enum cgroup_subsys_id___limit,
						  pids_cgrp_id___limit)
		       : -1;
}

__noinline int report_limits(u32 controller)
{
	bool memory = controller == CONTROLLER_MEMORY;
	struct cgroup_subsys_state *css =
		task_css((void *)waiter.task, memory ? CONTROLLER(memory) : pids_controller());
	u32 count = 0;

	for (int depth = 0; depth < CGROUP_DEPTH && count < CGROUP_LIMITS_MAX; depth++) {
		struct cgroup_subsys_state *parent = BPF_CORE_READ(css, parent);

		if (!parent)
			break;
		count += memory ? report_memory_limit((u64)css, count)
				: report_pids_limit((u64)css, count);
		css = parent;
	}
	return 0;
}

__noinline int report_use(void)
{
	struct task_struct___limit *task = (void *)waiter.task;
	struct process_use *use = &process_report.use;

	*use = (struct process_use){ 0 };
	process_use_begin(use, (void *)task);
	use->threads = BPF_CORE_READ(task, signal, nr_threads);
	use->fds.limit = soft_limit(BPF_CORE_READ(task, signal, rlim[RLIMIT_NOFILE].rlim_cur));
	use->fds.used = count_fds(use->fds.limit);
	return report_user();
}

/*
 * The size of the report is 0 if this read has had one of the process. A read that is full
 * drops the last thread's reports, and the next must make them again.
 */
__noinline int report_process(u32 pid)
{
	u64 *reported = &control.processes[pid % CACHED_PROCESSES], mark = control.read << 32 | pid;
	struct cached_set *set;
	bool with_cgroups;

	process_report.head.size = 0;
	if (*reported == mark)
		return 0;
	*reported = mark;
	report_use();
	set = waiters_set();
	with_cgroups = set->reported_in != control.read;
	if (with_cgroups) {
		__builtin_memset(&process_report.cgroups, 0, sizeof(process_report.cgroups));
		report_limits(CONTROLLER_MEMORY);
		report_limits(CONTROLLER_PIDS);
		for (int i = 0; i < CONTROLLER_COUNT; i++)
			set->limits[i] = process_report.cgroups.of[i][0].cgroup;
		set->reported_in = control.read;
	}
	process_report.use.cgroup = set->cgroup;
	for (int i = 0; i < CONTROLLER_COUNT; i++)
		process_report.use.limits[i] = set->limits[i];
	process_report.head.size = with_cgroups ? sizeof(process_report) : PROCESS_ALONE_BYTES;
	return 0;
}
