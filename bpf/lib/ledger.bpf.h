/* Including this gives an object a ledger; the sampler finds its maps by name and drains them. */
#pragma once

#include "bpf/lib/aging.bpf.h"
#include "bpf/lib/ledger.h"
#include "bpf/lib/workload.bpf.h"

/* The more room is left, the smaller the charges that get some. */
#define ROOM_PER_ADMISSION 8

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, LEDGER_ENTRIES);
	__type(key, struct ledger_key);
	__type(value, struct ledger_entry);
} ledger SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct ledger_control);
} ledger_control SEC(".maps");

/* Paths are taken here so that they outlive the cgroup, and need no cgroup mount. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, CGROUP_NAME_ENTRIES);
	__type(key, u64);
	__type(value, struct cgroup_name);
} cgroup_names SEC(".maps");

/* Plain data, which a tracer may store to charge later. */
struct owner {
	u64 id; /* of the workload; 0 if no process is known */
	u64 cgroup;
	u64 cgroup_address, thread, head; /* addresses, only until owner_detach() */
	u64 outdated_at;		  /* when its process becomes lasting; 0 if it already is */
	char comm[COMM_LENGTH];		  /* of the process itself, as is the pid */
	u64 pid;
	struct workload workload; /* only its pid until owner_detach() */
};

/* The `controller` argument below: CONTROLLER(cpu), CONTROLLER(io), CONTROLLER(memory). */
#define CONTROLLER(name)                                                           \
	(bpf_core_enum_value_exists(enum cgroup_subsys_id, name##_cgrp_id)         \
		 ? (int)bpf_core_enum_value(enum cgroup_subsys_id, name##_cgrp_id) \
		 : -1)

static __always_inline bool ledger_armed(void)
{
	struct ledger_control *control = array_entry(&ledger_control, 0);

	return control && control->armed;
}

/* Ids repeat across v1 hierarchies. */
static __always_inline u64 cgroup_key(struct cgroup *cgroup)
{
	return (u64)BPF_CORE_READ(cgroup, root, hierarchy_id) << 56 ^ BPF_CORE_READ(cgroup, kn, id);
}

static __always_inline struct cgroup_subsys_state *task_css(struct task_struct *task,
							    int controller)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);

	if (controller < 0)
		return NULL;
	return (void *)kernel_word((u64)set + bpf_core_field_offset(set->subsys) +
				   controller * sizeof(void *));
}

/* The task's group under a v1 controller that places it anywhere, else its v2 group. */
static __always_inline struct cgroup *task_cgroup(struct task_struct *task, int controller)
{
	struct cgroup_subsys_state *css = task_css(task, controller);
	struct cgroup *cgroup = BPF_CORE_READ(css, cgroup);

	if (BPF_CORE_READ(cgroup, level) && BPF_CORE_READ(cgroup, root, hierarchy_id))
		return cgroup;
	return BPF_CORE_READ(task, cgroups, dfl_cgrp);
}

/* Make the cgroup's path known to the agent. Global, so that it is verified only once. */
__noinline int cgroup_remember(u64 address)
{
	struct cgroup *cgroup = (struct cgroup *)address;
	struct ledger_control *control = array_entry(&ledger_control, 0);
	aging_time now = aging_now();

	for (int depth = 0; control && cgroup && depth < CGROUP_DEPTH; depth++) {
		/* A cgroup begins with its own css, so the parent css is the parent cgroup. */
		struct cgroup *parent = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
		u64 key = cgroup_key(cgroup);
		struct cgroup_name *entry = NULL;

		if (!aging_lookup(&cgroup_names, key, now)) {
			aging_insert(&cgroup_names, key, &control->blank, &control->names_added);
			entry = bpf_map_lookup_elem(&cgroup_names, &key);
		}
		if (entry) {
			entry->parent = parent ? cgroup_key(parent) : 0;
			bpf_probe_read_kernel_str(entry->name, sizeof(entry->name),
						  BPF_CORE_READ(cgroup, kn, name));
			entry->used_at = now;
		}
		cgroup = parent;
	}
	return 0;
}

/* An owner of which only the cgroup is known. */
static __always_inline void owner_of_cgroup(struct owner *owner, struct cgroup *cgroup)
{
	*owner = (struct owner){ .cgroup = cgroup_key(cgroup), .cgroup_address = (u64)cgroup };
}

static __always_inline void owner_of_task(struct owner *owner, struct task_struct *task,
					  int controller)
{
	struct task_struct *process = BPF_CORE_READ(task, group_leader), *head;

	owner_of_cgroup(owner, task_cgroup(task, controller));
	owner->thread = (u64)task;
	owner->head = workload_head((u64)process);
	owner->id = workload_id(owner->head);
	head = head_process(owner->head);
	owner->workload.pid = BPF_CORE_READ(head, tgid);
	owner->pid = BPF_CORE_READ(task, tgid);
	BPF_CORE_READ_STR_INTO(&owner->comm, process, comm);
}

/* Call before storing an owner: its cgroup and its tasks may be freed by the time it is charged. */
static __always_inline void owner_detach(struct owner *owner)
{
	struct task_struct *thread = (void *)owner->thread;

	cgroup_remember(owner->cgroup_address);
	if (thread) {
		u64 lasting = lasting_from(BPF_CORE_READ(thread, group_leader));

		owner->outdated_at = lasting > bpf_ktime_get_ns() ? lasting : 0;
		workload_describe(&owner->workload, owner->head, thread);
	}
	owner->cgroup_address = owner->thread = owner->head = 0;
}

/* A stored owner names an ancestor of a young process, which by now may stand for itself. */
static __always_inline bool owner_is_outdated(const struct owner *owner)
{
	return owner->outdated_at && owner->outdated_at < bpf_ktime_get_ns();
}

static __always_inline bool ledger_is_crowded(const struct ledger_control *control)
{
	return control->entries >= (s64)(control->capacity / 4 * 3);
}

/*
 * The last quarter of the ledger goes by lot, weighted by amount ("sample and hold"). A large owner
 * soon wins an entry, however late it comes and however many small ones there are.
 */
static __always_inline bool wins_entry(const struct ledger_control *control, u64 turned_away,
				       u64 amount)
{
	s64 room = (s64)control->capacity - control->entries;
	u64 lot = ((turned_away + amount) >> 8) * (bpf_get_prandom_u32() & 0xff);

	return room > 0 && lot < amount * room / ROOM_PER_ADMISSION;
}

static __always_inline struct ledger_entry *ledger_insert(struct ledger_control *control,
							  const struct ledger_key *key,
							  const struct owner *owner)
{
	bool taken = bpf_map_update_elem(&ledger, key, &control->blank, BPF_NOEXIST);
	struct ledger_entry *entry;

	if (!taken)
		__sync_fetch_and_add(&control->entries, 1);
	entry = bpf_map_lookup_elem(&ledger, key);
	if (!entry || taken)
		return entry;
	entry->cgroup = owner->cgroup;
	entry->workload = owner->workload;
	if (owner->thread)
		workload_describe(&entry->workload, owner->head, (void *)owner->thread);
	cgroup_remember(owner->cgroup_address);
	return entry;
}

/* NULL if the charge has gone to the overflow. */
static __always_inline struct ledger_entry *ledger_entry_for(struct ledger_control *control,
							     struct ledger_key *key,
							     const struct owner *owner, u64 amount)
{
	struct ledger_entry *entry = bpf_map_lookup_elem(&ledger, key);
	bool crowded = ledger_is_crowded(control);
	u64 account = key->account;

	/* A workload of many names or cgroups must not lose its share for want of entries. */
	if (!entry && crowded && owner->id) {
		key->cgroup = 0;
		__builtin_memset(key->comm, 0, sizeof(key->comm));
		entry = bpf_map_lookup_elem(&ledger, key);
	}
	/* Else clang may check one copy of it and use another. */
	barrier_var(account);
	if (entry || account >= ACCOUNT_COUNT)
		return entry;
	if (!crowded || wins_entry(control, control->overflow[account], amount))
		entry = ledger_insert(control, key, owner);
	if (!entry)
		__sync_fetch_and_add(&control->overflow[account], amount);
	return entry;
}

/*
 * Charges whether or not the ledger is armed: hot paths ask ledger_armed() first. Not inlined,
 * since older kernels allow a chain of calls only 512 bytes of stack, and workload_head() takes
 * much.
 */
static __noinline void ledger_charge(const struct owner *owner, enum account account, u64 place,
				     u64 amount, u64 context)
{
	struct ledger_control *control = array_entry(&ledger_control, 0);
	struct ledger_key key = {
		.workload = owner->id, .cgroup = owner->cgroup, .place = place, .account = account
	};
	struct ledger_entry *entry;

	__builtin_memcpy(key.comm, owner->comm, sizeof(key.comm));
	entry = control ? ledger_entry_for(control, &key, owner, amount) : NULL;
	if (!entry)
		return;
	__sync_fetch_and_add(&entry->amount, amount);
	if (context)
		__sync_fetch_and_add(&entry->context, context);
	entry->process_bits |= 1ULL << owner->pid % 64;
	if (owner->id & STRAY_ID && entry->workload.pid != owner->workload.pid)
		entry->workload.pid = 0;
	/* Whoever is charged often is then the first to get a name, and the last to lose it. */
	if (control->names_scarce)
		cgroup_remember(owner->cgroup_address);
}

/* Global, so that a program verifies it only once. */
__noinline int ledger_charge_thread(u64 thread, u64 controller_and_account, u64 place, u64 amount,
				    u64 context)
{
	struct owner owner;

	owner_of_task(&owner, (void *)thread, (int)(controller_and_account >> 32));
	ledger_charge(&owner, (u32)controller_and_account, place, amount, context);
	return 0;
}

static __always_inline void ledger_charge_task(struct task_struct *task, int controller,
					       enum account account, u64 place, u64 amount,
					       u64 context)
{
	/* A function takes five arguments at most. */
	ledger_charge_thread(address_of(task), (u64)controller << 32 | account, place, amount,
			     context);
}
