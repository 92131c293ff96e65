#pragma once

#include "vmlinux/types.h"

#define AF_INET 2
#define AF_INET6 10
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IFF_UP 0x1
#define IFF_LOOPBACK 0x8
#define NET_RX_DROP 1
#define XDP_MODE_DRV 1
#define TCQ_F_CPUSTATS 0x20
#define PFIFO_FAST_BANDS 3
#define SKB_GSO_UDP_L4 (1 << 17)
#define TCP_LISTEN 10
#define TCP_CA_RECOVERY 3
#define TCP_CA_LOSS 4

/* Part of the kernel's user-space ABI. */
#define TCP_MIB_PASSIVEOPENS 6

struct ns_common {
	unsigned int inum;
} CO_RE;

struct netns_mib {
	struct tcp_mib *tcp_statistics;
	struct linux_mib *net_statistics;
} CO_RE;

struct net {
	struct ns_common ns;
	struct netns_mib mib;
} CO_RE;

typedef struct {
	struct net *net;
} CO_RE possible_net_t;

struct device {
	struct device *parent;
} CO_RE;

struct rtnl_link_ops {
	const char *kind;
} CO_RE;

struct net_device_core_stats {
	unsigned long rx_dropped;
} CO_RE;

struct bpf_xdp_entity {
	struct bpf_prog *prog;
	struct bpf_xdp_link *link;
} CO_RE;

struct net_device {
	char name[16];
	int ifindex;
	unsigned int flags;
	unsigned int mtu;
	unsigned char min_header_len;
	possible_net_t nd_net;
	struct device dev;
	const struct rtnl_link_ops *rtnl_link_ops;
	struct net_device_core_stats *core_stats;
	struct bpf_xdp_entity xdp_state[3];
} CO_RE;

struct net_device___shared {
	atomic_long_t rx_dropped;
} CO_RE;

struct netdev_queue {
	struct net_device *dev;
	unsigned long state; /* not zero while it is stopped */
} CO_RE;

struct Qdisc_ops {
	char id[16];
} CO_RE;

struct gnet_stats_queue {
	__u32 backlog;
	__u32 drops;
} CO_RE;

struct qdisc_skb_head {
	__u32 qlen;
} CO_RE;

struct Qdisc {
	unsigned int flags;
	struct qdisc_skb_head q;
	const struct Qdisc_ops *ops;
	struct gnet_stats_queue qstats;
	long privdata[0];
} CO_RE;

struct ptr_ring {
	int producer;
	int consumer_head;
	int size;
} CO_RE;

struct dst_entry {
	struct net_device *dev;
} CO_RE;

struct sock_common {
	__u16 skc_num;
	__be16 skc_dport;
	unsigned short skc_family;
	volatile unsigned char skc_state;
	possible_net_t skc_net;
} CO_RE;

struct sock {
	struct sock_common __sk_common;
	atomic_t sk_drops;
	int sk_rx_dst_ifindex;
	u16 sk_protocol;
	struct dst_entry *sk_dst_cache;
	u32 sk_ack_backlog;
	u32 sk_max_ack_backlog;
} CO_RE;

struct inet_sock___ingress {
	int rx_dst_ifindex;
} CO_RE;

struct request_sock {
	struct sock *sk;
} CO_RE;

struct request_sock_queue {
	struct request_sock *rskq_accept_head;
} CO_RE;

struct inet_connection_sock {
	struct request_sock_queue icsk_accept_queue;
	__u8 icsk_ca_state : 5;
	__u8 icsk_retransmits;
	__u8 icsk_backoff;
} CO_RE;

struct tcp_sock {
	u32 snd_una;
	u32 packets_out;
	u32 dsack_dups;
	u64 bytes_acked;
} CO_RE;

struct tcp_skb_cb {
	__u32 seq;
	u16 tcp_gso_segs;
} CO_RE;

struct socket {
	struct file *file;
	struct sock *sk;
} CO_RE;

/* A flavour, so that other subsystems can declare the fields that they read. */
struct file___socket {
	void *private_data;
} CO_RE;

struct skb_shared_info {
	unsigned short gso_size;
	unsigned int gso_type;
} CO_RE;

struct sk_buff {
	struct net_device *dev;
	struct sock *sk;
	char cb[48];
	unsigned int len;
	unsigned int data_len;
	int skb_iif;
	__be16 protocol;
	__u16 transport_header;
	__u16 network_header;
	unsigned int end;
	unsigned char *head;
} CO_RE;

struct bpf_iter__task_file {
	struct task_struct *task;
	struct file *file;
} CO_RE;
