/* Whose turn it is on a TCP connection, from its timestamps and sequence numbers. */
#pragma once

#include "bpf/sockets/ends.bpf.h"

/* A client that sends this much more than it gets is uploading, not asking. */
#define SEGMENTS_PER_ANSWER 4
#define SEGMENTS_OF_FIRST_REQUEST 8
#define SEGMENTS_WHEN_REUSED 5
/* More than this is left unread to slow a sender down. */
#define LARGEST_UNREAD_REQUEST 16384
#define SILENT_FROM_RETRANSMITS 2
#define DELAYED_ACK_US 20000

#define TCP(field) BPF_CORE_READ(tcp, field)

/*
 * Data went both ways within one jiffy. If ours went last, then it is not acknowledged yet, or the
 * peer's last segment was a bare acknowledgement, which begins where its data ends. A keep-alive
 * looks like that too. After one, the kernel's own guess at a dialogue decides, which it gives up
 * when it has had to acknowledge by itself; a client also needs an acknowledgement that was late.
 */
static __always_inline bool we_spoke_last(struct tcp_sock___sk *tcp, u32 sent_at, bool is_server)
{
	if (TCP(snd_wl1) != TCP(rcv_nxt))
		return TCP(snd_una) != TCP(write_seq);
	if (TCP(rcv_tstamp) - sent_at < control.hz / 2 || TCP(snd_una) != TCP(write_seq))
		return true;
	if (is_server && TCP(inet_conn.icsk_ack.pingpong))
		return true;
	return TCP(delivered_mstamp) > TCP(first_tx_mstamp) + DELAYED_ACK_US;
}

/* The rest of these return whether there is anything to report. */
static __always_inline bool report_request(struct tcp_sock___sk *tcp, bool is_server, u32 asks,
					   u32 answers)
{
	struct socket_report *socket = &report.socket;
	u32 received = TCP(rcv_nxt), unread = received - TCP(copied_seq);

	if (asks > SEGMENTS_PER_ANSWER * (u64)answers + SEGMENTS_OF_FIRST_REQUEST)
		return false;
	socket->phase = PHASE_WAITING;
	socket->mark = is_server ? received : TCP(write_seq);
	if (!is_server)
		return !unread;
	socket->flags |= unread ? IS_UNREAD : 0;
	return unread <= LARGEST_UNREAD_REQUEST;
}

__noinline int report_connection(u64 address)
{
	struct tcp_sock___sk *tcp = (void *)address;
	struct socket_report *socket = &report.socket;
	/* A connection inherits its listener's backlog. */
	bool is_server = BPF_CORE_READ((struct sock___sk *)tcp, sk_max_ack_backlog);
	u32 sent_at = TCP(lsndtime), heard_at = TCP(inet_conn.icsk_ack.lrcvtime);
	u32 asked_at = is_server ? heard_at : sent_at, asks, answers;
	s32 took = is_server ? sent_at - heard_at : heard_at - sent_at;
	bool waits = took ? took < 0 : we_spoke_last(tcp, sent_at, is_server) != is_server;

	socket->kind = is_server ? REPORT_ACCEPTED : REPORT_CLIENT;
	socket->ticks = ticks_since(asked_at);
	if (!waits && socket->ticks > control.window_ticks)
		return false;
	asks = is_server ? TCP(data_segs_in) : TCP(data_segs_out);
	answers = is_server ? TCP(data_segs_out) : TCP(data_segs_in);
	waits |= !answers;
	if (!asks)
		return false;
	socket->flags |= asks >= SEGMENTS_WHEN_REUSED ? IS_REUSED : 0;
	if (!is_server && TCP(inet_conn.icsk_retransmits) >= SILENT_FROM_RETRANSMITS) {
		socket->phase = PHASE_SILENT;
		return true;
	}
	/* How fast a client takes a long answer is not up to the server. */
	if (is_server && TCP(write_seq) != TCP(snd_nxt))
		return false;
	if (waits)
		return report_request(tcp, is_server, asks, answers);
	socket->ticks = took;
	return true;
}

/* Its clock is set by each SYN that it sends, a second or more after the one before. */
static __always_inline bool report_connect(struct tcp_sock___sk *tcp)
{
	u64 us = time_between(TCP(tcp_mstamp), bpf_ktime_get_ns() / NSEC_PER_USEC);

	report.socket.kind = REPORT_CLIENT;
	report.socket.phase = PHASE_CONNECTING;
	report.socket.ticks =
		us * control.hz / 1000000 + TCP(inet_conn.icsk_retransmits) * control.hz;
	return true;
}

/* A connection that was never accepted has sent nothing, so its time of sending is of its birth. */
static __always_inline bool report_listener(struct tcp_sock___sk *tcp)
{
	struct tcp_sock___sk *oldest, *newest;
	struct socket_report *socket = &report.socket;
	struct sock___sk *sk = (void *)tcp;
	u32 queued = BPF_CORE_READ(sk, sk_ack_backlog);

	socket->kind = REPORT_LISTENER;
	oldest = queued ? BPF_CORE_READ(tcp, inet_conn.icsk_accept_queue.rskq_accept_head, sk) : 0;
	newest = queued ? BPF_CORE_READ(tcp, inet_conn.icsk_accept_queue.rskq_accept_tail, sk) : 0;
	read_ends(&socket->ends, oldest ?: tcp);
	if (!oldest || !newest)
		return true;
	socket->queued = queued;
	socket->flags |= queued > BPF_CORE_READ(sk, sk_max_ack_backlog) ? IS_FULL : 0;
	socket->ticks = ticks_since(BPF_CORE_READ(oldest, lsndtime));
	socket->newest_ticks = ticks_since(BPF_CORE_READ(newest, lsndtime));
	socket->mark = BPF_CORE_READ(newest, rcv_nxt);
	/* Nothing keeps them from being accepted and closed while we read. */
	return socket->ends.local_port == BPF_CORE_READ(sk, __sk_common.skc_num);
}

__noinline int report_tcp(u64 address)
{
	struct sock___sk *sk = (void *)address;
	u8 state = BPF_CORE_READ(sk, __sk_common.skc_state);

	if (BPF_CORE_READ(sk, sk_protocol) != IPPROTO_TCP)
		return false;
	if (state == TCP_LISTEN)
		return report_listener((void *)sk);
	if (state == TCP_ESTABLISHED ? !report_connection(address)
				     : state != TCP_SYN_SENT || !report_connect((void *)sk))
		return false;
	read_ends(&report.socket.ends, sk);
	return true;
}
