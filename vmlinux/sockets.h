/* What shows who spoke last on a socket. All are flavours: net.h declares the same types. */
#pragma once

#include "vmlinux/types.h"

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define IPPROTO_TCP 6
#define SOCK_DGRAM 2
#define S_IFMT 0170000
#define S_IFSOCK 0140000

#define TCP_ESTABLISHED 1
#define TCP_SYN_SENT 2
#define TCP_TIME_WAIT 6
#define TCP_LISTEN 10
#define TIME_WAIT_SECONDS 60

#define ENETUNREACH 101
#define ECONNREFUSED 111
#define EHOSTUNREACH 113

#define TASK_INTERRUPTIBLE 0x1
#define TASK_STOPPED_OR_TRACED 0xc

struct inet_hashinfo___sk {
	void *ehash;
	unsigned int ehash_mask;
} CO_RE;

struct inet_timewait_death_row___sk {
	struct inet_hashinfo___sk *hashinfo;
} CO_RE;

struct net___sk {
	struct ns_common___sk {
		unsigned int inum;
	} CO_RE ns;
	struct netns_ipv4___sk {
		struct inet_timewait_death_row___sk tcp_death_row;
	} CO_RE ipv4;
} CO_RE;

/* From 5.18 to 6.0. */
struct net___apart {
	struct netns_ipv4___apart {
		struct inet_timewait_death_row___sk *tcp_death_row;
	} CO_RE ipv4;
} CO_RE;

struct sock_common___sk {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	unsigned char skc_state;
	struct {
		struct net___sk *net;
	} CO_RE skc_net;
	struct in6_addr___sk {
	} CO_RE skc_v6_daddr, skc_v6_rcv_saddr;
	struct hlist_nulls_node___sk {
		void *next;
	} CO_RE skc_nulls_node;
} CO_RE;

struct sk_buff___sk {
	unsigned char *head;
	unsigned int len;
} CO_RE;

struct mem_cgroup___sk {
	struct cgroup_subsys_state___sk {
		struct cgroup *cgroup;
	} CO_RE css;
} CO_RE;

struct socket_wq___sk {
	struct wait_queue_head___sk {
		struct list_head head;
	} CO_RE wait;
} CO_RE;

struct sock___sk {
	struct sock_common___sk __sk_common;
	struct {
		int owned;
	} CO_RE sk_lock;
	struct sk_buff_head___sk {
		struct sk_buff___sk *next;
		__u32 qlen;
	} CO_RE sk_receive_queue;
	struct socket_wq___sk *sk_wq;
	struct mem_cgroup___sk *sk_memcg;
	int sk_err;
	u16 sk_protocol, sk_type;
	u8 sk_shutdown;
	u32 sk_ack_backlog, sk_max_ack_backlog;
} CO_RE;

struct request_sock___sk {
	struct tcp_sock___sk *sk;
} CO_RE;

struct inet_connection_sock___sk {
	struct request_sock_queue___sk {
		struct request_sock___sk *rskq_accept_head, *rskq_accept_tail;
	} CO_RE icsk_accept_queue;
	__u8 icsk_retransmits;
	struct {
		__u8 pingpong;
		__u32 lrcvtime;
	} CO_RE icsk_ack;
} CO_RE;

struct tcp_sock___sk {
	struct inet_connection_sock___sk inet_conn;
	u32 lsndtime, rcv_tstamp;
	u32 data_segs_in, data_segs_out;
	u32 rcv_nxt, copied_seq, snd_una, snd_nxt, write_seq, snd_wl1;
	u64 tcp_mstamp, first_tx_mstamp, delivered_mstamp, bytes_acked;
} CO_RE;

struct inet_timewait_sock___sk {
	unsigned char tw_substate;
	struct timer_list___sk {
		unsigned long expires;
	} CO_RE tw_timer;
} CO_RE;

struct unix_address___sk {
	int len;
	struct sockaddr_un___sk {
		char sun_path[108];
	} CO_RE name[1];
} CO_RE;

struct unix_sock___sk {
	struct unix_address___sk *addr;
	struct sock___sk *peer;
} CO_RE;

struct socket___sk {
	struct sock___sk *sk;
} CO_RE;

struct inode___sk {
	unsigned short i_mode;
} CO_RE;

struct file___sk {
	const void *f_op;
	void *private_data;
	struct inode___sk *f_inode;
} CO_RE;

struct nsproxy___sk {
	struct net___sk *net_ns;
} CO_RE;

struct task_struct___sk {
	unsigned long nvcsw;
	struct nsproxy___sk *nsproxy;
} CO_RE;

struct bpf_iter_meta___sk {
	struct seq_file *seq;
} CO_RE;

struct bpf_iter__task_file___sk {
	struct bpf_iter_meta___sk *meta;
	struct task_struct *task;
	struct file___sk *file;
} CO_RE;
