/* An iterator over the sockets that processes hold, in every namespace. It reads no payload. */
#include "bpf/lib/drift_sched.bpf.h"
#include "bpf/sockets/closed.bpf.h"
#include "bpf/sockets/failures.bpf.h"
#include "bpf/sockets/tcp.bpf.h"
#include "bpf/sockets/unix.bpf.h"

#define PAUSE 1 /* an iterator stops, and offers the same object to the next read */

static struct owner_report holder;
static u64 socket_operations;

/* The file is in the cache already, and its inode is not. */
static __always_inline bool is_socket(struct file___sk *file)
{
	/* A path to a Unix socket can be held open too, with O_PATH. */
	if (!socket_operations && (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) == S_IFSOCK &&
	    BPF_CORE_READ(file, private_data))
		socket_operations = (u64)BPF_CORE_READ(file, f_op);
	return (u64)file->f_op == socket_operations;
}

/* Each field costs a miss of the cache, and most connections are idle. Garbage if it is not TCP. */
static __always_inline bool is_still_quiet(struct sock___sk *sk, u32 id)
{
	return !(control.reported_before[id % REPORTED_BITS / 8] >> id % 8 & 1) &&
	       (id + control.sweep) % REFRESH_SWEEPS &&
	       BPF_CORE_READ(sk, __sk_common.skc_state) == TCP_ESTABLISHED &&
	       BPF_CORE_READ((struct tcp_sock___sk *)sk, tcp_mstamp) < control.quiet_since_us;
}

__noinline int describe_holder(u64 task)
{
	describe_owner(&holder, (void *)task);
	return 0;
}

/* Returns the size of the report, or 0. */
static __always_inline u32 describe_socket(struct sock___sk *sk, struct task_struct *task)
{
	u16 family = BPF_CORE_READ(sk, __sk_common.skc_family);
	u32 id = mixed((u64)sk) >> 32, state;
	bool is_inet = family == AF_INET || family == AF_INET6;

	if (is_inet ? is_still_quiet(sk, id) : family != AF_UNIX)
		return 0;
	state = task_state(task);
	report.socket = (struct socket_report){
		.id = id,
		.pid = task->tgid,
		.flags = state & TASK_STOPPED_OR_TRACED ? OWNER_IS_HELD : 0,
	};
	if (is_inet)
		return report_tcp((u64)sk) ? sizeof(report.socket) : 0;
	report.socket.flags |= state & TASK_INTERRUPTIBLE ? 0 : OWNER_IS_HELD;
	return report_unix((u64)sk, ((struct task_struct___sk *)task)->nvcsw) ? sizeof(report) : 0;
}

SEC("iter/task_file")
int report_socket(struct bpf_iter__task_file___sk *ctx)
{
	struct seq_file *out = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	struct file___sk *file = ctx->file;
	struct socket___sk *socket;
	u32 size, id;

	if (!task || !file)
		return 0;
	if (control.allowance <= 0)
		return PAUSE;
	control.allowance -= COST_OF_FILE;
	control.files++;
	if (!control.host_net && task->tgid == 1)
		control.host_net =
			BPF_CORE_READ((struct task_struct___sk *)task, nsproxy, net_ns, ns.inum);
	if (!is_socket(file))
		return 0;
	socket = file->private_data;
	size = describe_socket(BPF_CORE_READ(socket, sk), task);
	if (!size)
		return 0;
	id = report.socket.id;
	control.reported[id % REPORTED_BITS / 8] |= 1 << id % 8;
	if (control.describe_owners && control.described_pid != report.socket.pid) {
		control.described_pid = report.socket.pid;
		describe_holder(address_of(task));
		bpf_seq_write(out, &holder, sizeof(holder));
		control.allowance -= sizeof(holder);
	}
	bpf_seq_write(out, &report, size);
	control.allowance -= size;
	return 0;
}
