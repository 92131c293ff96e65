/* What we read of a packet: its size, its protocol and its ports, never its payload. */
#pragma once

#include "bpf/lib/drift_net.bpf.h"

#include <bpf/bpf_endian.h>

#define IPV6_HEADER_LENGTH 40
#define UDP_HEADER_LENGTH 8
#define TCP_DATA_OFFSET_BYTE 12
#define LONGEST_HEADERS 256

struct wire_size {
	u64 packets, bytes;
};

struct ports {
	u16 source, destination;
	u8 protocol; /* 0 unless it is TCP or UDP */
};

/* GSO and GRO carry many packets in one buffer, under one copy of their headers. */
static __always_inline struct wire_size wire_size(struct sk_buff *skb, struct net_device *device,
						  u32 length)
{
	struct wire_size size = { 1, length };
	struct skb_shared_info *shared;
	u32 segment, headers;
	u8 offset = 0;
	u64 head;

	if (!skb->data_len && length <= device->mtu)
		return size;
	head = (u64)BPF_CORE_READ(skb, head);
	shared = (struct skb_shared_info *)(head + skb->end);
	segment = BPF_CORE_READ(shared, gso_size);
	if (!segment)
		return size;
	headers = device->min_header_len + skb->transport_header - skb->network_header;
	if (BPF_CORE_READ(shared, gso_type) & SKB_GSO_UDP_L4) {
		headers += UDP_HEADER_LENGTH;
	} else {
		bpf_probe_read_kernel(&offset, 1,
				      (void *)head + skb->transport_header + TCP_DATA_OFFSET_BYTE);
		headers += (offset >> 4) * 4;
	}
	if (headers > LONGEST_HEADERS || headers >= length)
		headers = 0;
	size.packets = (length - headers + segment - 1) / segment;
	size.bytes += (size.packets - 1) * headers;
	return size;
}

static __always_inline struct ports packet_ports(struct sk_buff *skb)
{
	void *network = BPF_CORE_READ(skb, head) + skb->network_header;
	u8 ip[10], protocol;
	__be16 pair[2];
	bool version_6;

	bpf_probe_read_kernel(ip, sizeof(ip), network);
	version_6 = ip[0] >> 4 == 6;
	protocol = version_6 ? ip[6] : ip[9];
	if ((!version_6 && ip[0] >> 4 != 4) || (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP))
		return (struct ports){ 0 };
	bpf_probe_read_kernel(pair, sizeof(pair),
			      network + (version_6 ? IPV6_HEADER_LENGTH : (ip[0] & 0xf) * 4));
	return (struct ports){ bpf_ntohs(pair[0]), bpf_ntohs(pair[1]), protocol };
}
