/* A connect that fails is over too soon to be sampled. Both tracers fire only on errors. */
#pragma once

#include "bpf/sockets/ends.bpf.h"

struct failure_report failures[FAILURE_SLOTS];

/* Global, for its stack. An answer from this host comes in while the task is still in connect(). */
__noinline int describe_connector(u64 slot, u64 address)
{
	struct owner_report *owner = &failures[slot % FAILURE_SLOTS].owner;
	struct sock___sk *sk = (void *)address;
	struct cgroup *cgroup = NULL;

	if (BPF_CORE_READ(sk, sk_lock.owned)) {
		describe_owner(owner, (void *)bpf_get_current_task());
		return 0;
	}
	if (bpf_core_field_exists(sk->sk_memcg))
		cgroup = BPF_CORE_READ(sk, sk_memcg, css.cgroup);
	*owner = (struct owner_report){ .cgroup = cgroup ? cgroup_key(cgroup) : 0 };
	cgroup_remember((u64)cgroup);
	return 0;
}

/* A slot is one peer's until the agent has read it. Two CPUs at once can lose a count. */
static __always_inline u64 count_failure(struct sock___sk *sk)
{
	struct failure_report *failure;
	struct socket_ends ends;
	u64 slot;

	read_ends(&ends, sk);
	slot = (mixed(((u64)ends.remote[3] << 32 | ends.remote_port) + ends.net) >> 32) %
	       FAILURE_SLOTS;
	failure = &failures[slot];
	if (!failure->count) {
		failure->ends = ends;
		failure->count = 1;
		return slot;
	}
	if (failure->ends.remote[3] == ends.remote[3] &&
	    failure->ends.remote_port == ends.remote_port)
		__sync_fetch_and_add(&failure->count, 1);
	return FAILURE_SLOTS;
}

static __always_inline void report_failure(struct sock___sk *sk)
{
	u64 slot = count_failure(sk);

	if (slot < FAILURE_SLOTS)
		describe_connector(slot, (u64)sk);
}

/* From 5.14. It also hears of ICMP errors, such as those of a firewall that rejects. */
SEC("tp_btf/inet_sk_error_report")
int socket_error(const unsigned long long *ctx)
{
	struct sock___sk *sk = nullable_argument(ctx, 0);
	int error = BPF_CORE_READ(sk, sk_err);
	/* A firewall on this host rejects while connect() has the socket locked, which sets no
	 * error. */
	bool rejected = !error && BPF_CORE_READ(sk, __sk_common.skc_state) == TCP_SYN_SENT &&
			BPF_CORE_READ(sk, sk_lock.owned);

	if ((rejected || error == ECONNREFUSED || error == EHOSTUNREACH || error == ENETUNREACH) &&
	    BPF_CORE_READ(sk, sk_protocol) == IPPROTO_TCP &&
	    !BPF_CORE_READ((struct tcp_sock___sk *)sk, bytes_acked))
		report_failure(sk);
	return 0;
}

SEC("tp_btf/tcp_receive_reset")
int socket_reset(const unsigned long long *ctx)
{
	struct sock___sk *sk = nullable_argument(ctx, 0);

	if (BPF_CORE_READ(sk, __sk_common.skc_state) == TCP_SYN_SENT)
		report_failure(sk);
	return 0;
}
