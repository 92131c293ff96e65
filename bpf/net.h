#pragma once

#include "bpf/lib/types.h"

/* Slot 0 takes what has no known interface, and the interfaces that find no room. */
#define INTERFACE_SLOTS 1024
#define OTHER_INTERFACES 0
#define INTERFACE_NAME_LENGTH 16
#define DROP_REASONS 256
#define DROP_TALLIES 62
#define SLICE_NS 20000000ULL

/* The key of an interface's place. Indexes repeat across namespaces. */
#define INTERFACE_KEY(namespace, ifindex) ((__u64)(namespace) << 32 | (__u32)(ifindex))

/* A packet makes a slot ACTIVE, and each drain takes it one step down. An IDLE one may be reused.
 */
enum activity {
	INTERFACE_IDLE,
	INTERFACE_RECENT,
	INTERFACE_ACTIVE
};

enum interface_kind {
	INTERFACE_STACKED,  /* bridges, bonds, VLANs and tunnels repeat another's packets */
	INTERFACE_PHYSICAL, /* it has a parent on a bus */
	INTERFACE_INTERNAL  /* loopback and veth: what it sends arrives on this host */
};

enum drop_class {
	DROP_OTHER,
	DROP_NONE,
	DROP_AT_QUEUE,
	DROP_AT_BACKLOG,
	DROP_AT_SOCKET,
	DROP_AT_LISTENER
};

/* Cumulative, per CPU and slot: one cache line. Packets and bytes are as on the wire. */
struct traffic {
	__u64 packets_in, bytes_in;
	__u64 packets_out, bytes_out;
	__u64 relayed_packets, relayed_bytes; /* the part of those sent that had been received */
	__u64 tcp_segments;		      /* sent by sockets of this host */
	__u64 overflows;		      /* of a CPU's backlog or a socket's buffer */
};

/* Cumulative, per slot: what happens too rarely to need a copy for each CPU. */
struct trouble {
	__u64 overflow_slices;
	__u64 nic_overflows;
	__u64 listen_overflows, listen_accepts; /* of the whole namespace */
	__u64 queue_busy_ns;			/* of each sample's busiest queue */
	__u64 queue_byte_us, queue_waited_bytes;
	__u64 queue_drops, queue_drop_slices;
	__u64 retransmits;
	__u64 lost;	/* retransmits that neither a drop on this host nor haste explains */
	__u64 timeouts; /* the lost that were only noticed by a timer */
};

/* Written once an interval, so that every CPU can keep it cached. */
struct interface {
	__u64 key;
	__u64 device;
	char name[INTERFACE_NAME_LENGTH];
	__u32 queue_delay_us; /* the agent's last measurement */
	__u8 kind;
	__u8 queue_style;
	__u8 has_received;
};

struct nic_state {
	__u64 key;	   /* another than the slot's, if the device has gone */
	__u64 stack_drops; /* what the kernel adds to the driver's rx_dropped */
	__u64 runs_xdp;
};

/* A tally is one word, so that the agent can take it in one exchange. */
#define TALLY_TAG(slot, reason) (1U << 31 | (slot) << 8 | (reason))
#define TALLY_SLOT(word) ((word) >> 40 & (INTERFACE_SLOTS - 1))
#define TALLY_REASON(word) ((word) >> 32 & (DROP_REASONS - 1))
#define TALLY_COUNT(word) ((__u32)(word))

/* Per CPU. */
struct drop_tallies {
	__u64 changed;
	__u64 without_room;
	__u64 words[DROP_TALLIES];
};
