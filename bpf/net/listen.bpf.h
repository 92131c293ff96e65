/*
 * No tracepoint fires for a SYN that meets a full accept queue. So each drain reads the kernel's
 * own count in the namespaces that carried packets, and the walk of open files finds the listener.
 */
#pragma once

#include "bpf/lib/cpu_areas.bpf.h"
#include "bpf/net/owner.bpf.h"

const volatile __u32 cpu_count = 1, listen_overflows_index;

struct namespace
{
	aging_time used_at;
	u64 address;
	u64 overflows, accepts;
	u32 read_in_drain;
	u32 ifindex; /* by which the connections of a full listener came in */
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* the agent sizes it */
	__type(key, u64);
	__type(value, struct namespace);
} net_namespaces SEC(".maps");
__u64 namespaces_added;

static u64 listen_overflowed_at;

__noinline u64 sum_over_cpus(u64 counter)
{
	u64 sum = 0;

	for (u32 cpu = 0; cpu < cpu_count && cpu < MAX_CPUS; cpu++) {
		struct cpu_area *area = array_entry(&cpu_areas, cpu);

		if (!area)
			break;
		/* A CPU that was never online has no offset, and that address reads as zero. */
		sum += kernel_word(counter + area->offset);
	}
	return sum;
}

static __always_inline void count_listen_overflows(u32 slot, const struct namespace *before,
						   const struct namespace *now)
{
	u32 entrance = interface_find(INTERFACE_KEY(INTERFACE(slot)->key >> 32, now->ifindex));

	if (entrance != OTHER_INTERFACES)
		slot = entrance;
	interface_touch(slot);
	ADD(TROUBLE(slot)->listen_accepts, time_between(before->accepts, now->accepts));
	if (now->overflows <= before->overflows)
		return;
	ADD(TROUBLE(slot)->listen_overflows, now->overflows - before->overflows);
	listen_overflowed_at = bpf_ktime_get_ns();
	ask_for_walk();
}

__noinline int read_namespace_of(u32 slot)
{
	struct interface *interface = INTERFACE(slot);
	struct net_device *device = (struct net_device *)interface->device;
	u64 inode = interface->key >> 32;
	struct namespace *before, now = { .read_in_drain = drains };
	struct net *net;

	if (ACTIVITY(slot) != INTERFACE_ACTIVE)
		return 0;
	before = bpf_map_lookup_elem(&net_namespaces, &inode);
	if (before && before->read_in_drain == drains)
		return 0;
	net = BPF_CORE_READ(device, nd_net.net);
	now.address = (u64)net;
	now.overflows = sum_over_cpus((u64)BPF_CORE_READ(net, mib.net_statistics) +
				      listen_overflows_index * sizeof(u64));
	now.accepts = sum_over_cpus((u64)BPF_CORE_READ(net, mib.tcp_statistics) +
				    TCP_MIB_PASSIVEOPENS * sizeof(u64));
	/* A device is taken down before it, or its namespace, is freed. */
	if (device_key(device) != interface->key || !(BPF_CORE_READ(device, flags) & IFF_UP))
		return 0;
	now.used_at = aging_now();
	if (!before) {
		aging_insert(&net_namespaces, inode, &now, &namespaces_added);
		return 0;
	}
	/* A new namespace may take an old one's number. */
	if (before->address == now.address) {
		now.ifindex = before->ifindex;
		count_listen_overflows(slot, before, &now);
	}
	*before = now;
	return 0;
}

/* An interface's first packet sets its namespace's baseline, so that the first sample counts. */
static __always_inline void meet_namespace_of(u32 slot)
{
	u64 inode = INTERFACE(slot)->key >> 32;

	INTERFACE(slot)->has_received = true;
	if (!bpf_map_lookup_elem(&net_namespaces, &inode))
		read_namespace_of(slot);
}

/* Eight slots at a time, since nearly all are idle. */
__noinline int read_namespaces_from(u32 word)
{
	if (!((u64 *)activity)[bounded(word, INTERFACE_SLOTS / 8)])
		return 0;
	for (u32 i = 0; i < 8; i++)
		read_namespace_of(word * 8 + i);
	return 0;
}

SEC("raw_tp")
int read_namespaces(void *ctx)
{
	drains++;
	for (u32 word = 0; word < INTERFACE_SLOTS / 8; word++)
		read_namespaces_from(word);
	return 0;
}

/* Charge a listener's port with the connections that it has refused since the last walk. */
__noinline int check_listener(u64 address, u64 key)
{
	struct sock *sk = (struct sock *)address;
	u32 drops = BPF_CORE_READ(sk, sk_drops.counter), refused, ifindex;
	u64 inode = key >> 32;
	bool full = BPF_CORE_READ(sk, sk_ack_backlog) > BPF_CORE_READ(sk, sk_max_ack_backlog);
	struct port *port = drops ? port_entry(key) : NULL;
	struct namespace *namespace;

	if (!port)
		return 0;
	refused = port->listener_drops ? time_between(port->listener_drops, drops) : full;
	port->listener_drops = drops;
	if (!refused)
		return 0;
	ifindex = socket_ingress_ifindex(BPF_CORE_READ((struct inet_connection_sock *)sk,
						       icsk_accept_queue.rskq_accept_head, sk));
	namespace = bpf_map_lookup_elem(&net_namespaces, &inode);
	if (namespace && ifindex)
	namespace->ifindex = ifindex;
	port->held_account = ACCOUNT_net_in_loss;
	port->held_place = namespace ? INTERFACE_KEY(inode, namespace->ifindex) : 0;
	port->held_amount = refused;
	return 0;
}
