/*
 * Which workload a process belongs to (docs/verdicts.md). It is worked out from the process tree
 * when a charge is made, so there is no tracer on fork or exit, and a healthy host pays nothing.
 * The functions that take addresses are global, so that each is verified only once.
 */
#pragma once

#include "bpf/lib/process.bpf.h"
#include "bpf/lib/slots.bpf.h"

#define LASTING_NS NSEC_PER_SEC
#define YOUNG_ANCESTORS 16
#define WORKER_LEVELS 8
/* Between make and a compiler stand a shell, perhaps a cache, and the compiler's driver. */
#define JOB_LEVELS 5
#define SIBLINGS_SEARCHED 32
/* Fewer siblings than this may look alike by chance. */
#define FEWEST_COPIES 4
#define FIRST_PRIVATE_FD 3
#define FDS_SEARCHED 32
#define HEAD_BITS 8
/* A lasting process's head is worked out again about twice a second. */
#define HEAD_PERIOD_SHIFT 29
/* Set in the address of a head that is short-lived, and has no lasting ancestor to answer for it.
 */
#define STRAY 1ULL
/* Set in the id of its workload. No pid is that large. */
#define STRAY_ID (1U << 31)

struct known_head {
	u64 head;
	u64 check; /* covers `head` too, so two CPUs that write at once cause only a miss */
};

SLOT_TABLE(known_heads, struct known_head, HEAD_BITS);

/* Init and kernel threads start or adopt everything, and answer for none of it. */
static __always_inline bool can_answer(struct task_struct *process)
{
	return BPF_CORE_READ(process, tgid) > 1 && !(BPF_CORE_READ(process, flags) & PF_KTHREAD);
}

/* A fork shares its parent's open executable until either runs exec, or it exits. */
static __always_inline bool is_fork_of(struct task_struct *process, struct task_struct *parent)
{
	void *program = BPF_CORE_READ(process, mm, exe_file);

	return BPF_CORE_READ(process, flags) & PF_FORKNOEXEC &&
	       (!program || program == BPF_CORE_READ(parent, mm, exe_file));
}

/*
 * Whether the parent ran its own program again, and handed it a file that exec would have closed.
 * A pool does that for its workers; a supervisor in the same language does not for its services.
 */
__noinline int is_spawned_worker(u64 process_address, u64 parent_address)
{
	struct task_struct *process = (void *)process_address, *parent = (void *)parent_address;
	u64 ours, theirs, private;

	if (!same_process_group(process, parent) ||
	    BPF_CORE_READ(process, mm, exe_file, f_inode) !=
		    BPF_CORE_READ(parent, mm, exe_file, f_inode))
		return false;
	ours = (u64)BPF_CORE_READ(process, files, fdt, fd);
	theirs = (u64)BPF_CORE_READ(parent, files, fdt, fd);
	private = kernel_word((u64)BPF_CORE_READ(parent, files, fdt, close_on_exec));
	for (u64 fd = FIRST_PRIVATE_FD; fd < FDS_SEARCHED; fd++) {
		u64 file = private >> fd & 1 ? kernel_word(theirs + fd * sizeof(void *)) : 0;

		if (file && file == kernel_word(ours + fd * sizeof(void *)))
			return true;
	}
	return false;
}

#define NAMED(comm, name) ((comm).words[0] == (union comm){ name }.words[0])

/* Nothing in the tree tells these from a shell that has started several services. */
static __always_inline bool runs_jobs(struct task_struct *process)
{
	union comm comm = comm_of(process);

	return NAMED(comm, "make") || NAMED(comm, "gmake") || NAMED(comm, "ninja") ||
	       NAMED(comm, "cargo") || NAMED(comm, "xargs") || NAMED(comm, "parallel");
}

/* The build tool that runs this process as one of several jobs, perhaps through wrappers; or 0. */
__noinline u64 job_runner(u64 address)
{
	struct task_struct *process = (void *)address;

	for (int level = 0; level < JOB_LEVELS; level++) {
		struct task_struct *parent = parent_of(process);
		int children = few_children(BPF_CORE_READ(process, real_parent));

		if (!same_session(process, parent) || !same_cgroups(process, parent))
			return 0;
		if (children > 1 && runs_jobs(parent))
			return (u64)parent;
		if (children > 2 || !same_process_group(process, parent))
			return 0;
		process = parent;
	}
	return 0;
}

__noinline int is_copy(u64 process_address, u64 other_address, u64 length)
{
	struct task_struct *process = (void *)process_address, *other = (void *)other_address;

	return command_length(other) == length && same_cgroups(process, other) &&
	       same_comm(process, other) && same_session(process, other);
}

/* If its parent has started the same command several times over, the oldest of those; else 0. */
__noinline u64 oldest_copy(u64 address)
{
	struct task_struct *process = (void *)address;
	struct task_struct *parent = BPF_CORE_READ(process, real_parent);
	u64 node = LIST_FIRST(parent, children), length = command_length(process), oldest = 0;
	int copies = 0;

	for (int i = 0; i < SIBLINGS_SEARCHED && node && node != LIST_END(parent, children); i++) {
		if (is_copy(address, (u64)child_at(node), length)) {
			if (!copies)
				oldest = (u64)child_at(node);
			if (++copies == FEWEST_COPIES)
				return oldest;
		}
		node = kernel_word(node);
	}
	return 0;
}

/* A supervisor may fork a pool and a service alike. Only the pool has workers of its own. */
static __always_inline bool is_pool_beside_service(struct task_struct *process)
{
	struct task_struct *parent = BPF_CORE_READ(process, real_parent);

	return few_children(process) > 1 &&
	       (!few_children(child_at(LIST_FIRST(parent, children))) ||
		!few_children(child_at(LIST_LAST(parent, children))));
}

/* The process that a lasting one works for, or 0. */
__noinline u64 works_for(u64 address, int has_workers)
{
	struct task_struct *process = (void *)address, *parent = parent_of(process);
	bool related = can_answer(parent) && same_cgroups(process, parent);
	u64 other;

	if (related && is_fork_of(process, parent))
		return has_workers && is_pool_beside_service(process) ? 0 : (u64)parent;
	if (related && is_spawned_worker(address, (u64)parent))
		return (u64)parent;
	other = job_runner(address);
	if (other)
		return other;
	other = oldest_copy(address);
	if (other && related && same_process_group(process, parent) && same_comm(process, parent))
		return (u64)parent;
	return other == address ? 0 : other;
}

/*
 * Who answers for a short-lived process, or 0. Cron, sshd, systemd and container runtimes give what
 * they start a new session, which ends the search. An orphan keeps its process group.
 */
__noinline u64 started_by(u64 address)
{
	struct task_struct *process = (void *)address, *parent = parent_of(process), *leader;

	if (can_answer(parent) && (same_session(process, parent) ||
				   (is_fork_of(process, parent) && same_cgroups(process, parent))))
		return (u64)parent;
	leader = process_group_leader(process);
	return leader != process && can_answer(leader) ? (u64)leader : 0;
}

/* With the start time, so that a pid which comes round again is another process. */
static __always_inline u64 process_id(struct task_struct *process)
{
	return BPF_CORE_READ(process, start_time) >> 10 << 32 | (u32)BPF_CORE_READ(process, tgid);
}

static __always_inline u64 mixed(u64 word)
{
	return (word ^ word >> 29) * 0x9e3779b97f4a7c15ULL;
}

static __always_inline u64 head_check(u64 process, u64 head, u64 now)
{
	return mixed(mixed(process) + (now >> HEAD_PERIOD_SHIFT)) + head +
	       BPF_CORE_READ((struct task_struct *)head, start_time);
}

static __always_inline u64 head_of_lasting(u64 address, u64 now)
{
	u64 id = process_id((void *)address), head;
	struct known_head *known = slot_for(known_heads, id);

	if (!known)
		return address;
	head = known->head;
	if (head && known->check == head_check(id, head, now))
		return head;
	head = address;
	for (int level = 0; level < WORKER_LEVELS; level++) {
		u64 next = works_for(head, level);

		if (!next)
			break;
		head = next;
	}
	*known = (struct known_head){ head, head_check(id, head, now) };
	return head;
}

static __always_inline u64 lasting_from(struct task_struct *process)
{
	return BPF_CORE_READ(process, start_time) + LASTING_NS;
}

/* The address of the process that heads this one's workload, perhaps with STRAY set. */
__noinline u64 workload_head(u64 address)
{
	u64 now = bpf_ktime_get_ns();

	if (!can_answer((void *)address))
		return address;
	for (int level = 0; lasting_from((void *)address) > now; level++) {
		u64 next = level < YOUNG_ANCESTORS ? started_by(address) : 0;

		if (!next)
			return address | STRAY;
		address = next;
	}
	return head_of_lasting(address, now);
}

static __always_inline struct task_struct *head_process(u64 head)
{
	return (void *)(head & ~STRAY);
}

/* Never 0. Strays go by name and cgroup, so that a service which keeps crashing adds up. */
__noinline u64 workload_id(u64 head)
{
	struct task_struct *process = head_process(head);
	union comm comm;

	if (!(head & STRAY))
		return process_id(process) ?: 1;
	comm = comm_of(process);
	return mixed(mixed(mixed(comm.words[0]) + comm.words[1]) +
		     (u64)BPF_CORE_READ(process, cgroups)) |
	       STRAY_ID;
}

/* All but the pid, into zeroed memory. */
static __always_inline void workload_describe(struct workload *workload, u64 head,
					      struct task_struct *thread)
{
	struct task_struct *process = head_process(head), *parent = parent_of(process);

	workload->parent_pid = BPF_CORE_READ(parent, tgid);
	workload->uid = BPF_CORE_READ(process, real_cred, euid.val);
	workload->nice = BPF_CORE_READ(thread, static_prio) - DEFAULT_PRIO;
	BPF_CORE_READ_STR_INTO(&workload->comm, process, comm);
	BPF_CORE_READ_STR_INTO(&workload->parent_comm, parent, comm);
}
