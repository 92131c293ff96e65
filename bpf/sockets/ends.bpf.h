/* What all kinds of report share. Only one thread of the agent runs the iterator and the scan. */
#pragma once

#include "bpf/lib/ledger.bpf.h"
#include "bpf/sockets.h"
#include "vmlinux/sockets.h"

#include <bpf/bpf_endian.h>

struct socket_control control;
struct unix_report report;

static __always_inline u32 ticks_since(u32 then)
{
	s32 ticks = (u32)bpf_jiffies64() - then;

	return ticks > 0 ? ticks : 0;
}

static __always_inline void map_ipv4(u32 address[4], u32 ipv4)
{
	address[0] = address[1] = 0;
	address[2] = bpf_htonl(0xffff);
	address[3] = ipv4;
}

static __always_inline void read_ends(struct socket_ends *ends, const void *socket)
{
	const struct sock_common___sk *common = socket;

	ends->local_port = BPF_CORE_READ(common, skc_num);
	ends->remote_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	ends->net = BPF_CORE_READ(common, skc_net.net, ns.inum);
	if (bpf_core_field_exists(common->skc_v6_daddr) &&
	    BPF_CORE_READ(common, skc_family) == AF_INET6) {
		bpf_core_read(ends->local, sizeof(ends->local), &common->skc_v6_rcv_saddr);
		bpf_core_read(ends->remote, sizeof(ends->remote), &common->skc_v6_daddr);
	} else {
		map_ipv4(ends->local, BPF_CORE_READ(common, skc_rcv_saddr));
		map_ipv4(ends->remote, BPF_CORE_READ(common, skc_daddr));
	}
}

/* No controller accounts for sockets, so on cgroup v1 take one that places the task. */
static __always_inline void describe_owner(struct owner_report *out, struct task_struct *task)
{
	struct cgroup *by_cpu = task_cgroup(task, CONTROLLER(cpu));
	struct owner owner;

	owner_of_task(&owner, task,
		      BPF_CORE_READ(by_cpu, level) ? CONTROLLER(cpu) : CONTROLLER(memory));
	owner_detach(&owner);
	out->pid = owner.pid;
	out->id = owner.id;
	out->cgroup = owner.cgroup;
	out->workload = owner.workload;
	__builtin_memcpy(out->comm, owner.comm, sizeof(out->comm));
}
