/* The tree of processes. A process is its first thread, and none of these pointers is trusted. */
#pragma once

#include "bpf/lib/base.bpf.h"
#include "bpf/lib/workload.h"
#include "vmlinux/sched.h"

#define LIST_FIRST(object, field) ((u64)BPF_CORE_READ(object, field.next))
#define LIST_LAST(object, field) ((u64)BPF_CORE_READ(object, field.prev))
#define LIST_END(object, field) ((u64)(object) + bpf_core_field_offset((object)->field))

/* A name, in a form that compares at once. */
union comm {
	char text[COMM_LENGTH];
	u64 words[2];
};

static __always_inline union comm comm_of(struct task_struct *process)
{
	union comm comm = { 0 };

	BPF_CORE_READ_STR_INTO(&comm.text, process, comm);
	return comm;
}

static __always_inline bool same_comm(struct task_struct *a, struct task_struct *b)
{
	union comm first = comm_of(a), second = comm_of(b);

	return first.words[0] == second.words[0] && first.words[1] == second.words[1];
}

static __always_inline struct task_struct *parent_of(struct task_struct *process)
{
	return BPF_CORE_READ(process, real_parent, group_leader);
}

/* The process at a node of its parent's list of children. */
static __always_inline struct task_struct *child_at(u64 node)
{
	return (void *)(node - bpf_core_field_offset(((struct task_struct *)0)->sibling));
}

/* How many children a thread has, counted up to 3. */
static __always_inline int few_children(struct task_struct *task)
{
	u64 first = LIST_FIRST(task, children), last = LIST_LAST(task, children);

	if (first == LIST_END(task, children))
		return 0;
	if (first == last)
		return 1;
	return kernel_word(first) == last ? 2 : 3;
}

/* A process may run its last moments after it was reaped, and has then left its session. */
static __always_inline bool same_session(struct task_struct *process, struct task_struct *other)
{
	struct pid *session = BPF_CORE_READ(process, signal, pids[PIDTYPE_SID]);

	return !session || session == BPF_CORE_READ(other, signal, pids[PIDTYPE_SID]);
}

static __always_inline bool same_process_group(struct task_struct *a, struct task_struct *b)
{
	return BPF_CORE_READ(a, signal, pids[PIDTYPE_PGID]) ==
	       BPF_CORE_READ(b, signal, pids[PIDTYPE_PGID]);
}

static __always_inline bool same_cgroups(struct task_struct *a, struct task_struct *b)
{
	return BPF_CORE_READ(a, cgroups) == BPF_CORE_READ(b, cgroups);
}

/* NULL once it has been reaped. */
static __always_inline struct task_struct *process_group_leader(struct task_struct *process)
{
	u64 node = (u64)BPF_CORE_READ(process, signal, pids[PIDTYPE_PGID], tasks[0].first);

	return node ? (void *)(node - bpf_core_field_offset(process->pid_links)) : NULL;
}

/* Only its length: the text lies in the process's memory, which we do not read. */
static __always_inline u64 command_length(struct task_struct *process)
{
	struct mm_struct *memory = BPF_CORE_READ(process, mm);

	return BPF_CORE_READ(memory, arg_end) - BPF_CORE_READ(memory, arg_start);
}
