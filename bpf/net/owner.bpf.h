/*
 * Packets are queued, dropped and resent on top of whichever task happens to run, so they are
 * charged to their local port. A tracer that meets a new port rings the agent, whose thread walks
 * the open files for its owner. Accepted connections share their listener's port and owner.
 */
#pragma once

#include "bpf/lib/aging.bpf.h"
#include "bpf/lib/ledger.bpf.h"
#include "bpf/net/interface.bpf.h"

/* Ports pass from one process to another. */
#define OWNER_FRESH_NS (3 * NSEC_PER_SEC)

#define PORT_KEY(namespace, protocol, port) \
	((u64)(namespace) << 32 | (u32)(protocol) << 16 | (port))

struct port {
	aging_time used_at;
	struct owner owner; /* no pid until one is found */
	u64 asked_at;
	u64 queued_at;		     /* when a packet of its last left a backlogged queue */
	u64 held_place, held_amount; /* charges that wait for the walk */
	u32 held_account;
	u32 asked_in_walk;
	u32 listener_drops;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* the agent sizes it */
	__type(key, u64);
	__type(value, struct port);
} net_ports SEC(".maps");
__u64 ports_added;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096); /* the agent makes it one page */
} net_doorbell SEC(".maps");

/* The agent clears the first as it starts a walk, and counts the walks that it has started. */
__u32 walk_wanted, walks_started, walks_finished;

static __always_inline void ask_for_walk(void)
{
	u64 ring = 0;

	if (walk_wanted)
		return;
	walk_wanted = true;
	bpf_ringbuf_output(&net_doorbell, &ring, sizeof(ring), 0);
}

/* 0 for a socket that is neither TCP nor UDP. */
static __always_inline u64 socket_port_key(struct sock *sk)
{
	u16 family = BPF_CORE_READ(sk, __sk_common.skc_family);
	u16 protocol = BPF_CORE_READ(sk, sk_protocol);

	if ((family != AF_INET && family != AF_INET6) ||
	    (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP))
		return 0;
	return PORT_KEY(BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum), protocol,
			BPF_CORE_READ(sk, __sk_common.skc_num));
}

/* Too large for the stack of a tracer. */
static const struct port blank_port;

static __always_inline struct port *port_entry(u64 key)
{
	aging_time now = aging_now();
	struct port *port = aging_lookup(&net_ports, key, now);

	if (port)
		return port;
	aging_insert(&net_ports, key, &blank_port, &ports_added);
	return aging_lookup(&net_ports, key, now);
}

static __always_inline bool port_needs_walk(const struct port *port, u64 now)
{
	return !port->asked_at || port->asked_at + OWNER_FRESH_NS < now ||
	       (port->asked_at < port->owner.outdated_at && port->owner.outdated_at < now);
}

/* Key 0 stands for traffic that has no socket on this host. */
__noinline int port_charge(u64 key, u64 account, u64 place, u64 amount, u64 now)
{
	struct owner owner = { .comm = "(unattributed)" };
	struct port *port = key ? port_entry(key) : NULL;

	if (port && port_needs_walk(port, now)) {
		if (!port->asked_at)
			port->asked_in_walk = walks_started;
		port->asked_at = now;
		ask_for_walk();
	}
	if (port && port->owner.pid) {
		owner = port->owner;
	} else if (port && walks_finished <= port->asked_in_walk) {
		if (!port->held_amount) {
			port->held_account = account;
			port->held_place = place;
		}
		if (port->held_account == account)
			port->held_amount += amount;
		return 0;
	}
	/* Older verifiers lose a bound that was checked on a copy. */
	account = bounded(account, 64);
	if (account < ACCOUNT_COUNT)
		ledger_charge(&owner, account, place, amount, 0);
	return 0;
}

/* No controller accounts for the network, so on cgroup v1 take one that places the task. */
__noinline int port_set_owner(u64 key, u64 task_address)
{
	struct task_struct *task = (void *)task_address;
	struct port *port = bpf_map_lookup_elem(&net_ports, &key);
	struct cgroup *by_cpu = task_cgroup(task, CONTROLLER(cpu));
	struct owner owner;

	owner_of_task(&owner, task,
		      BPF_CORE_READ(by_cpu, level) ? CONTROLLER(cpu) : CONTROLLER(memory));
	owner_detach(&owner);
	if (port)
		port->owner = owner;
	return 0;
}
