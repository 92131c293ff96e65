/* A Unix socket keeps no times. It shows only what its server has not yet accepted or read. */
#pragma once

#include "bpf/sockets/ends.bpf.h"

static __always_inline bool is_listened_to(struct sock___sk *sk)
{
	struct socket_wq___sk *queue = BPF_CORE_READ(sk, sk_wq);

	return queue && (u64)BPF_CORE_READ(queue, wait.head.next) !=
				(u64)queue + bpf_core_field_offset(queue->wait.head);
}

/* Only the server's end has the name. A log's stream is shut one way, or has no reader. */
static __always_inline bool holds_request(struct sock___sk *sk)
{
	struct unix_sock___sk *peer = (void *)BPF_CORE_READ((struct unix_sock___sk *)sk, peer);

	return BPF_CORE_READ(sk, sk_type) != SOCK_DGRAM && !BPF_CORE_READ(sk, sk_shutdown) &&
	       !BPF_CORE_READ(peer, addr) && is_listened_to((void *)peer);
}

static __always_inline void read_path(struct unix_address___sk *name)
{
	u64 length = BPF_CORE_READ(name, len) - sizeof(short);

	__builtin_memset(report.path, 0, sizeof(report.path));
	if (length < sizeof(report.path))
		bpf_probe_read_kernel(report.path, length,
				      (char *)name + bpf_core_field_offset(name->name) +
					      sizeof(short));
	report.path[0] = report.path[0] ?: '@';
}

/* `sleeps` is how often its process's first thread has gone to sleep: an event loop that turns. */
__noinline int report_unix(u64 address, u64 sleeps)
{
	struct sock___sk *sk = (void *)address;
	struct socket_report *socket = &report.socket;
	u32 queued = BPF_CORE_READ(sk, sk_receive_queue.qlen);
	struct unix_address___sk *name;
	struct sk_buff___sk *first;
	bool listens;

	name = queued ? BPF_CORE_READ((struct unix_sock___sk *)sk, addr) : NULL;
	if (!name)
		return false;
	listens = BPF_CORE_READ(sk, __sk_common.skc_state) == TCP_LISTEN;
	if (!listens && !holds_request(sk))
		return false;
	first = BPF_CORE_READ(sk, sk_receive_queue.next);
	socket->kind = REPORT_UNIX;
	socket->mark = mixed(mixed((u64)first) + (u64)BPF_CORE_READ(first, head) +
			     BPF_CORE_READ(first, len) + (listens ? 0 : sleeps << 32)) >>
		       32;
	socket->queued = listens ? queued : 0;
	if (listens && queued > BPF_CORE_READ(sk, sk_max_ack_backlog))
		socket->flags |= IS_FULL;
	socket->ends.net = BPF_CORE_READ(sk, __sk_common.skc_net.net, ns.inum);
	read_path(name);
	return true;
}
