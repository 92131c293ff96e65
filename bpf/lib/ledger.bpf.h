/* Including this gives an object a ledger; the sampler finds its maps by name and drains them. */
#pragma once

#include "bpf/lib/aging.bpf.h"
#include "bpf/lib/ledger.h"
#include "vmlinux/sched.h"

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
	u64 cgroup;
	u64 cgroup_address; /* only until owner_detach() */
	char comm[COMM_LENGTH];
	u64 pid;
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
	struct cgroup_name entry = { .used_at = aging_now() };

	for (int depth = 0; control && cgroup && depth < CGROUP_DEPTH; depth++) {
		/* A cgroup begins with its own css, so the parent css is the parent cgroup. */
		struct cgroup *parent = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
		u64 key = cgroup_key(cgroup);

		if (!aging_lookup(&cgroup_names, key, entry.used_at)) {
			entry.parent = parent ? cgroup_key(parent) : 0;
			bpf_probe_read_kernel_str(entry.name, sizeof(entry.name),
						  BPF_CORE_READ(cgroup, kn, name));
			aging_insert(&cgroup_names, key, &entry, &control->names_added);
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
	owner_of_cgroup(owner, task_cgroup(task, controller));
	owner->pid = BPF_CORE_READ(task, tgid);
	BPF_CORE_READ_STR_INTO(&owner->comm, task, group_leader, comm);
}

/* Call before storing an owner: its cgroup may be freed by the time it is charged. */
static __always_inline void owner_detach(struct owner *owner)
{
	cgroup_remember(owner->cgroup_address);
	owner->cgroup_address = 0;
}

/* Races between CPUs can only blur which pid stands for the entry, never its sums. */
static __always_inline void ledger_vote(struct ledger_entry *entry, u64 pid, u64 amount)
{
	u64 lead = entry->lead;

	entry->process_bits |= 1ULL << pid % 64;
	if (entry->pid == pid) {
		entry->lead = lead + amount;
	} else if (lead > amount) {
		entry->lead = lead - amount;
	} else {
		entry->pid = pid;
		entry->lead = amount - lead;
	}
}

/* Charges whether or not the ledger is armed: hot paths ask ledger_armed() first. */
static __always_inline void ledger_charge(const struct owner *owner, enum account account,
					  u64 place, u64 amount, u64 context)
{
	struct ledger_key key = { .cgroup = owner->cgroup, .place = place, .account = account };
	struct ledger_entry *entry;

	__builtin_memcpy(key.comm, owner->comm, sizeof(key.comm));
	entry = bpf_map_lookup_elem(&ledger, &key);
	if (!entry) {
		struct ledger_control *control = array_entry(&ledger_control, 0);
		struct ledger_entry empty = { 0 };

		if (!control)
			return;
		bpf_map_update_elem(&ledger, &key, &empty, BPF_NOEXIST);
		entry = bpf_map_lookup_elem(&ledger, &key);
		if (!entry) {
			u64 index = account;

			/* Else clang may check one copy of it and use another. */
			barrier_var(index);
			if (index < ACCOUNT_COUNT)
				__sync_fetch_and_add(&control->overflow[index], amount);
			return;
		}
		__sync_fetch_and_add(&control->inserted, 1);
		cgroup_remember(owner->cgroup_address);
	}
	__sync_fetch_and_add(&entry->amount, amount);
	if (context)
		__sync_fetch_and_add(&entry->context, context);
	ledger_vote(entry, owner->pid, amount);
}

static __always_inline void ledger_charge_task(struct task_struct *task, int controller,
					       enum account account, u64 place, u64 amount,
					       u64 context)
{
	struct owner owner;

	owner_of_task(&owner, task, controller);
	ledger_charge(&owner, account, place, amount, context);
}
