/* A thread's cgroup, and the selectors that match it. */
#pragma once

#include "bpf/lib/ledger.bpf.h"
#include "bpf/lib/path_hash.h"
#include "bpf/threads/report.bpf.h"

#define HIERARCHIES_MAX 20
#define LEVELS_MAX 16

static __always_inline u64 list_of_links(u64 css_set)
{
	return css_set + OFFSET(css_set___wait, cgrp_links);
}

static __always_inline u64 cgroup_of_link(u64 link)
{
	return kernel_word(link - OFFSET(cgrp_cset_link___wait, cgrp_link) +
			   OFFSET(cgrp_cset_link___wait, cgrp));
}

/*
 * With cgroup v1, a workload may have a group of its own in only one hierarchy, such as systemd's.
 * Of two that are as deep, the newer was more likely made for it.
 */
__noinline u64 deepest_cgroup(u64 css_set)
{
	u64 head = list_of_links(css_set), link = kernel_word(head), deepest = 0, highest = 0;

	for (int i = 0; i < HIERARCHIES_MAX && link && link != head; i++) {
		struct cgroup *cgroup = (void *)cgroup_of_link(link);
		u64 rank = (u64)BPF_CORE_READ(cgroup, level) << 56 |
			   BPF_CORE_READ(cgroup, self.serial_nr);

		if (rank >= highest) {
			highest = rank;
			deepest = (u64)cgroup;
		}
		link = kernel_word(link);
	}
	cgroup_remember(deepest);
	return cgroup_key((void *)deepest);
}

__noinline u64 add_name_to_hash(u64 hash, u64 cgroup)
{
	u64 name[PATH_HASH_WORDS] = { 0 };

	bpf_probe_read_kernel_str(name, sizeof(name),
				  BPF_CORE_READ((struct cgroup *)cgroup, kn, name));
	return path_hash_add(hash, name);
}

/* Whether the cgroup, or the one above it that is at `level`, has a path with this hash. */
__noinline int is_at_or_below(u64 address, int level, u64 wanted)
{
	struct cgroup *cgroup = (void *)address;
	u64 hash = 0;

	if (BPF_CORE_READ(cgroup, level) < level)
		return false;
	for (int i = 0; i < LEVELS_MAX; i++) {
		int own = BPF_CORE_READ(cgroup, level);

		if (!own)
			break;
		if (own <= level)
			hash = add_name_to_hash(hash, (u64)cgroup);
		cgroup = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
	}
	return hash == wanted;
}

__noinline int set_is_selected(u64 css_set, u32 number)
{
	struct selector *selector = &control.selectors[number % SELECTORS_MAX];
	u64 head = list_of_links(css_set), link = kernel_word(head);

	if (!(control.selectors_in_use >> number & 1) || selector->cgroup_level < 0)
		return false;
	for (int i = 0; i < HIERARCHIES_MAX && link && link != head; i++) {
		if (is_at_or_below(cgroup_of_link(link), selector->cgroup_level,
				   selector->cgroup_hash))
			return true;
		link = kernel_word(link);
	}
	return false;
}

__noinline u32 selectors_of_set(u64 css_set)
{
	u32 selected = 0;

	for (u32 number = 0; number < SELECTORS_MAX; number++)
		selected |= (set_is_selected(css_set, number) & 1) << number;
	return selected;
}

/* Most threads share their css_set with many others. The agent empties the cache each sample. */
static __always_inline struct cached_set *waiters_set(void)
{
	struct task_struct *task = (void *)waiter.task;
	u64 css_set = (u64)BPF_CORE_READ(task, cgroups);
	struct cached_set *cached = &control.sets[(css_set >> 9 ^ css_set >> 15) % CACHED_SETS];

	if (cached->css_set != css_set) {
		cached->css_set = css_set;
		cached->cgroup = deepest_cgroup(css_set);
		cached->reported_in = 0;
		cached->selected = control.selectors_in_use ? selectors_of_set(css_set) : 0;
	}
	return cached;
}

__noinline int process_is_selected(u32 number, u32 pid, u64 comm_start, u64 comm_end)
{
	struct selector *selector = &control.selectors[number % SELECTORS_MAX];

	return selector->pid == pid ||
	       (comm_start && selector->comm[0] == comm_start && selector->comm[1] == comm_end);
}

__noinline u32 selectors_of_waiter(void)
{
	struct task_struct *task = (void *)waiter.task;
	u32 selected = waiters_set()->selected, pid = BPF_CORE_READ(task, tgid);
	u64 comm[2] = { 0 };

	BPF_CORE_READ_STR_INTO(&comm, task, group_leader, comm);
	for (u32 number = 0; number < SELECTORS_MAX && control.selectors_in_use >> number; number++)
		selected |= (process_is_selected(number, pid, comm[0], comm[1]) & 1) << number;
	return selected & control.selectors_in_use;
}
