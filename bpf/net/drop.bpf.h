/* Tallies dropped packets by reason, and picks out those that found no room. */
#pragma once

#include "bpf/net/queue.bpf.h"
#include "bpf/net/tcp.bpf.h"

#define TALLY_PROBES 4
/* In a flood, this many overflows go to the port of the last: a fair sample. */
#define OVERFLOWS_PER_CHARGE 16

/* An enum drop_class for each reason. Reasons are renumbered in most releases. */
const volatile __u8 drop_classes[DROP_REASONS];
/* Newer kernels give qdiscs reasons of their own, in the high bits. They count as one. */
const volatile __u32 qdisc_subsystem, qdisc_reason;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1); /* the possible CPUs */
	__type(key, u32);
	__type(value, struct drop_tallies);
} net_drops SEC(".maps");

static u32 overflow_slice[INTERFACE_SLOTS];

__noinline int tally_drop(u32 slot, u32 reason)
{
	struct drop_tallies *tallies = array_entry(&net_drops, bpf_get_smp_processor_id());
	u64 tag = TALLY_TAG(slot, reason),
	    first = hashed(tag, 64) % (DROP_TALLIES - TALLY_PROBES + 1);

	if (!tallies)
		return 0;
	tallies->changed = true;
	for (u32 probe = 0; probe < TALLY_PROBES; probe++) {
		u64 index = bounded(first + probe, 64), *word;

		if (index >= DROP_TALLIES)
			break;
		word = &tallies->words[index];
		if (*word >> 32 == tag) {
			ADD(*word, 1);
			return 0;
		}
		if (!(*word >> 32)) {
			*word = tag << 32 | 1;
			return 0;
		}
	}
	ADD(tallies->without_room, 1);
	return 0;
}

/* Sockets reuse skb->dev, so there it is believed only if it is what the packet came in by. */
static __always_inline u32 receiver_namespace(struct sk_buff *skb, struct sock *receiver)
{
	u64 key;

	if (receiver)
		return BPF_CORE_READ(receiver, __sk_common.skc_net.net, ns.inum);
	key = device_key(BPF_CORE_READ(skb, dev));
	return (int)key == skb->skb_iif ? key >> 32 : 0;
}

/*
 * A socket's drop belongs where the packet was counted. A bond, VLAN, macvlan or the like takes
 * packets over after that, so this need not be the interface that the packet names.
 * `namespace` is 0 if it is not known.
 */
static __always_inline u32 arrival_slot(const struct cpu_notes *notes, struct sk_buff *skb,
					u32 namespace, u8 protocol)
{
	u64 last = INTERFACE(notes->receiving)->key;
	u64 named = INTERFACE_KEY(namespace ?: last >> 32, skb->skb_iif);

	/* Only TCP holds packets back, and may drop one when this CPU has gone on to others. */
	return protocol != IPPROTO_TCP || named == last ? notes->receiving : OTHER_INTERFACES;
}

static __always_inline u32 drop_slot(const struct cpu_notes *notes, struct sk_buff *skb,
				     enum drop_class class)
{
	struct net_device *device = skb->dev;
	u32 slot = OTHER_INTERFACES;

	if (device && (class == DROP_AT_QUEUE || class == DROP_AT_BACKLOG))
		return interface_slot(device);
	if (device)
		slot = interface_find(INTERFACE_KEY(device->nd_net.net->ns.inum, device->ifindex));
	if (slot == OTHER_INTERFACES && (int)INTERFACE(notes->receiving)->key == skb->skb_iif)
		slot = notes->receiving;
	return bounded(slot, INTERFACE_SLOTS);
}

/* `port` is a PORT_KEY, or 0. Its socket may be in another namespace than the interface. */
__noinline int count_overflow(u32 slot, u64 port, u64 now)
{
	struct cpu_notes *notes = array_entry(&net_cpu_notes, 0);
	struct traffic *traffic = traffic_here(slot);
	u64 place = INTERFACE(slot)->key;
	bool first_in_slice;

	if (!notes || !traffic)
		return 0;
	traffic->overflows++;
	first_in_slice = count_slice(&TROUBLE(slot)->overflow_slices,
				     &overflow_slice[bounded(slot, INTERFACE_SLOTS)], now);
	if (!ledger_armed() ||
	    (++notes->uncharged_overflows < OVERFLOWS_PER_CHARGE && !first_in_slice))
		return 0;
	port_charge(port, ACCOUNT_net_in_loss, place, notes->uncharged_overflows, now);
	notes->uncharged_overflows = 0;
	return 0;
}

static __always_inline void count_no_room(struct sk_buff *skb, u32 slot, enum drop_class class,
					  struct ports ports, u32 namespace)
{
	enum queue_style style = INTERFACE(slot)->queue_style;
	u64 port = PORT_KEY(namespace ?: INTERFACE(slot)->key >> 32, ports.protocol,
			    ports.destination);
	u64 now = bpf_ktime_get_ns();

	if (class == DROP_AT_QUEUE && style == QUEUE_EMULATED)
		return;
	note_local_drop(ports, skb->len, now);
	/* The other qdiscs' drops are read from their own statistics. */
	if (class == DROP_AT_QUEUE && style == QUEUE_LOCKLESS)
		count_queue_drops(slot, 1, now);
	/* Raw sockets get copies, which nobody misses. */
	if (class == DROP_AT_BACKLOG || (class == DROP_AT_SOCKET && ports.protocol))
		count_overflow(slot, ports.protocol ? port : 0, now);
}

/*
 * Old kernels give no reason for a qdisc's drop, and some new ones a stray one for what tbf has
 * segmented. But the packet is freed on the same CPU, just after the dequeue that counted it.
 */
static __always_inline bool follows_queue_drop(struct cpu_notes *notes, struct sk_buff *skb)
{
	struct interface *interface;

	if (!notes->dropping_at)
		return false;
	if (notes->dropping_at + NSEC_PER_MSEC < bpf_ktime_get_ns()) {
		notes->dropping_at = 0;
		return false;
	}
	interface = INTERFACE(notes->dropping);
	return (u64)BPF_CORE_READ(skb, dev) == interface->device &&
	       skb->skb_iif != (int)interface->key;
}

SEC("tp_btf/kfree_skb")
int BPF_PROG(net_drop, struct sk_buff *skb)
{
	struct cpu_notes *notes = array_entry(&net_cpu_notes, 0);
	u32 reason = kfree_skb_reason(ctx), slot, namespace = 0;
	struct ports ports = { 0 };
	bool at_queue;
	enum drop_class class;

	/* Unix and netlink sockets free their messages here too. */
	if (!notes || !skb->protocol)
		return 0;
	at_queue = (qdisc_subsystem && reason >> 16 == qdisc_subsystem) ||
		   follows_queue_drop(notes, skb);
	if (reason >= DROP_REASONS)
		reason = DROP_REASONS - 1;
	class = drop_classes[bounded(reason, DROP_REASONS)];
	if (at_queue && class != DROP_AT_QUEUE) {
		class = DROP_AT_QUEUE;
		reason = qdisc_reason ?: DROP_REASONS - 1;
	}
	if (class == DROP_NONE)
		return 0;
	if (class != DROP_OTHER)
		ports = packet_ports(skb);
	if (class == DROP_AT_SOCKET) {
		namespace = receiver_namespace(skb, kfree_skb_receiver(ctx));
		slot = arrival_slot(notes, skb, namespace, ports.protocol);
	} else {
		slot = drop_slot(notes, skb, class);
	}
	notes->last_dropped = slot = bounded(slot, INTERFACE_SLOTS);
	interface_touch(slot);
	tally_drop(slot, reason);
	if (class != DROP_OTHER)
		count_no_room(skb, slot, class, ports, namespace);
	return 0;
}

/* These two are loaded only where kfree_skb has no reason for what they see: before 5.18. */
SEC("tp_btf/udp_fail_queue_rcv_skb")
int BPF_PROG(net_udp_full, int error, struct sock *sk)
{
	struct cpu_notes *notes = array_entry(&net_cpu_notes, 0);

	if (notes)
		count_overflow(notes->receiving, socket_port_key(sk), bpf_ktime_get_ns());
	return 0;
}

/* It is told nothing of the packet, which net_drop has just seen. */
SEC("tp_btf/netif_rx_exit")
int BPF_PROG(net_backlog_full, int result)
{
	struct cpu_notes *notes = array_entry(&net_cpu_notes, 0);

	if (notes && result == NET_RX_DROP)
		count_overflow(notes->last_dropped, 0, bpf_ktime_get_ns());
	return 0;
}
