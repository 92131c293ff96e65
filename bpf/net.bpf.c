/*
 * Traffic, queues, drops and retransmits of every interface in every namespace. A packet that
 * meets no trouble costs one tracer as it leaves and one as it arrives, each adding to one cache
 * line of its own CPU.
 */
#include "bpf/net/drop.bpf.h"
#include "bpf/net/listen.bpf.h"
#include "bpf/net/nic.bpf.h"

SEC("tp_btf/net_dev_start_xmit")
int BPF_PROG(net_transmit, struct sk_buff *skb, struct net_device *device)
{
	struct wire_size size = wire_size(skb, device, skb->len);
	u32 slot = interface_slot(device);
	struct traffic *traffic = traffic_here(slot);
	struct sock *sk = skb->sk;

	if (!traffic)
		return 0;
	traffic->packets_out += size.packets;
	traffic->bytes_out += size.bytes;
	if (skb->skb_iif) {
		traffic->relayed_packets += size.packets;
		traffic->relayed_bytes += size.bytes;
	} else if (sk && sk->sk_protocol == IPPROTO_TCP) {
		traffic->tcp_segments += size.packets;
	}
	if (ledger_armed())
		charge_sender(skb, slot, size.bytes);
	return 0;
}

SEC("tp_btf/netif_receive_skb")
int BPF_PROG(net_receive, struct sk_buff *skb)
{
	struct net_device *device = skb->dev;
	/* The driver has already taken the link's header off. */
	struct wire_size size = wire_size(skb, device, skb->len + device->min_header_len);
	struct cpu_notes *notes = array_entry(&net_cpu_notes, 0);
	u32 slot = interface_slot(device);
	struct traffic *traffic = traffic_here(slot);

	if (!traffic || !notes)
		return 0;
	traffic->packets_in += size.packets;
	traffic->bytes_in += size.bytes;
	notes->receiving = slot;
	if (!INTERFACE(slot)->has_received)
		meet_namespace_of(slot);
	return 0;
}

/* Run by the agent's thread over every open file, when a tracer has asked for it. */
SEC("iter/task_file")
int net_find_owners(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	struct socket *socket;
	struct port *port;
	struct sock *sk;
	u64 key;

	if (!task || !file)
		return 0;
	socket = BPF_CORE_READ((struct file___socket *)file, private_data);
	if (!socket || (u64)BPF_CORE_READ(socket, file) != address_of(file))
		return 0;
	sk = BPF_CORE_READ(socket, sk);
	key = socket_port_key(sk);
	if (!key)
		return 0;
	if (BPF_CORE_READ(sk, __sk_common.skc_state) == TCP_LISTEN)
		check_listener((u64)sk, key);
	port = bpf_map_lookup_elem(&net_ports, &key);
	if (!port)
		return 0;
	port_set_owner(key, address_of(task));
	if (port->held_amount)
		port_charge(key, port->held_account, port->held_place, port->held_amount, 0);
	port->held_amount = 0;
	return 0;
}
