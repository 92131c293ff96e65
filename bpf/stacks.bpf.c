/*
 * Registers and stacks of the threads that are asked for, taken without stopping them: those that
 * wait by an iterator, and those that run from the timer interrupt. Perf events would do for the
 * second, but Debian's kernels give them only to CAP_SYS_ADMIN.
 */
#include "bpf/stacks.h"

#include "bpf/lib/drift_sched.bpf.h"
#include "vmlinux/stacks.h"

#define GENERATIONS 4
#define USUAL_KERNEL_STACK 16384
#define STATE_UNINTERRUPTIBLE 2
#define FLAG_KERNEL_THREAD 0x00200000
#define RING_NO_WAKEUP 1

const volatile __u32 page_size;
/* Each CPU is sampled at its first timer in each such period. */
__u64 period_ns;
__u64 addresses_to_name[KERNEL_FRAMES];

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 256);
	__type(key, u32);
	__type(value, u32);
} wanted SEC(".maps");

/* The processes whose memory may be read. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 512);
	__type(key, u32);
	__type(value, u32);
} readable SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u64);
} last_period SEC(".maps");

/*
 * A buffer for each CPU, in the one kind of map whose values always come from kmalloc(). From 5.19
 * until commit d319f344561d, a copy from user space to vmalloc memory, such as a ring's, takes a
 * lock that the interrupted code may hold, and hangs the host.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(u32));
	__uint(value_size, USER_STACK_CHUNK);
} bounce SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} samples SEC(".maps");

static __always_inline u32 wishes(u32 id)
{
	u32 *flags = bpf_map_lookup_elem(&wanted, &id);

	return flags ? *flags : 0;
}

/* The helper came in 5.15, with commit dd6e10fbd9fb. */
static __always_inline bool has_task_pt_regs(void)
{
	return bpf_core_enum_value_exists(enum bpf_func_id___stacks,
					  BPF_FUNC_task_pt_regs___stacks);
}

/* On the kernels that lack it, user space's registers are at the very top of the kernel stack. */
static __always_inline u64 registers_address(struct task_struct *task)
{
	struct task_struct___stacks *own = (void *)task;
	u64 size = 0;

	if (has_task_pt_regs())
		return bpf_task_pt_regs(task);
	if (bpf_core_field_exists(own->stack_vm_area))
		size = (u64)BPF_CORE_READ(own, stack_vm_area, nr_pages) * page_size;
	return (u64)BPF_CORE_READ(own, stack) + (size ?: USUAL_KERNEL_STACK) -
	       bpf_core_type_size(struct pt_regs___stacks);
}

static __always_inline void read_registers(u64 address, u64 *registers)
{
	u32 size = bpf_core_type_size(struct pt_regs___stacks);

	if (size <= REGISTER_WORDS * sizeof(u64))
		bpf_probe_read_kernel(registers, size, (void *)address);
}

static __always_inline void describe(struct task_struct *task, struct snapshot_head *head)
{
	struct task_struct___stacks *own = (void *)task;

	*head = (struct snapshot_head){
		.pid = BPF_CORE_READ(task, tgid),
		.tid = BPF_CORE_READ(task, pid),
		.has_memory = BPF_CORE_READ(task, mm) &&
			      !(BPF_CORE_READ(task, flags) & FLAG_KERNEL_THREAD),
		.switches = BPF_CORE_READ(own, nvcsw) + BPF_CORE_READ(own, nivcsw),
	};
	BPF_CORE_READ_STR_INTO(&head->comm, task, group_leader, comm);
}

static __always_inline enum thread_activity activity_of(struct task_struct *task)
{
	struct task_struct___stacks *own = (void *)task;
	u32 state = task_state(task);

	if (!state ||
	    (bpf_core_field_exists(own->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(own, on_cpu)))
		return ACTIVITY_RUNNABLE;
	return state & STATE_UNINTERRUPTIBLE ? ACTIVITY_UNINTERRUPTIBLE : ACTIVITY_ASLEEP;
}

/* Writes a struct snapshot in three parts, since a whole one does not fit on the stack. */
SEC("iter/task")
int snapshot_threads(struct bpf_iter__task___stacks *ctx)
{
	_Static_assert(REGISTER_WORDS == KERNEL_FRAMES, "they share a buffer");
	struct seq_file *out = ctx->meta->seq;
	struct task_struct *task = ctx->task;
	struct snapshot_head head;
	u64 words[KERNEL_FRAMES];

	if (!task || !(wishes(task->pid) & WANT_THREAD))
		return 0;
	describe(task, &head);
	head.family = BPF_CORE_READ((struct task_struct___stacks *)task, real_parent, tgid);
	head.activity = activity_of(task);
	bpf_seq_write(out, &head, sizeof(head));
	__builtin_memset(words, 0, sizeof(words));
	if (head.activity != ACTIVITY_RUNNABLE && head.has_memory)
		read_registers(registers_address(task), words);
	bpf_seq_write(out, words, sizeof(words));
	if (head.activity != ACTIVITY_RUNNABLE)
		bpf_get_task_stack(task, words, sizeof(words), 0);
	bpf_seq_write(out, words, sizeof(words));
	return 0;
}

static __always_inline u32 wanted_family(struct task_struct___stacks *task)
{
	for (int i = 0; i < GENERATIONS; i++) {
		u32 pid;

		task = BPF_CORE_READ(task, real_parent);
		pid = BPF_CORE_READ(task, tgid);
		if (wishes(pid) & WANT_FAMILY)
			return pid;
	}
	return 0;
}

/* A page that is not there reads as zeros, and the stack may go on after it. */
static __always_inline void copy_user_stack(struct user_stack *stack, u64 registers)
{
	u32 cpu = bpf_get_smp_processor_id();
	void *buffer = bpf_map_lookup_elem(&bounce, &cpu);
	u64 start = BPF_CORE_READ((struct pt_regs___stacks *)registers, sp) & -USER_STACK_CHUNK;

	if (!buffer)
		return;
	stack->address = start;
#pragma unroll
	for (u32 done = 0; done < USER_STACK_BYTES; done += USER_STACK_CHUNK) {
		if (!bpf_probe_read_user(buffer, USER_STACK_CHUNK, (void *)(start + done)))
			stack->size = done + USER_STACK_CHUNK;
		bpf_probe_read_kernel(stack->bytes + done, USER_STACK_CHUNK, buffer);
	}
}

static __always_inline bool period_begins(void)
{
	u64 *last = array_entry(&last_period, 0), period = bpf_ktime_get_ns() / period_ns;

	if (!last || *last == period)
		return false;
	*last = period;
	return true;
}

SEC("tp_btf/hrtimer_expire_entry")
int sample_running(void *ctx)
{
	struct task_struct *task =
		has_task_pt_regs() ? bpf_get_current_task_btf() : (void *)bpf_get_current_task();
	u64 ids = bpf_get_current_pid_tgid(), registers;
	u32 pid = ids >> 32, family;
	struct tick_sample *sample;

	if (!period_begins() || !pid)
		return 0;
	family = wanted_family((void *)bpf_get_current_task());
	if (!family && !(wishes(pid) & WANT_PROCESS) && !(wishes(ids) & WANT_THREAD))
		return 0;
	sample = bpf_ringbuf_reserve(&samples, sizeof(*sample), 0);
	if (!sample)
		return 0;
	describe((void *)bpf_get_current_task(), &sample->snapshot.head);
	sample->snapshot.head.family = family;
	bpf_get_stack(ctx, sample->snapshot.kernel, sizeof(sample->snapshot.kernel), 0);
	sample->stack.address = sample->stack.size = 0;
	if (sample->snapshot.head.has_memory && bpf_map_lookup_elem(&readable, &pid)) {
		registers = registers_address(task);
		read_registers(registers, sample->snapshot.registers);
		copy_user_stack(&sample->stack, registers);
	}
	bpf_ringbuf_submit(sample, RING_NO_WAKEUP);
	return 0;
}

/*
 * The kernel names its own functions, which spares us holding /proc/kallsyms. Only an iterator can
 * print on 5.10, so this is one, which is not read past its first task.
 */
SEC("iter/task")
int name_addresses(struct bpf_iter__task___stacks *ctx)
{
	struct seq_file *out = ctx->meta->seq;

	for (int i = 0; i < KERNEL_FRAMES && addresses_to_name[i]; i++)
		BPF_SEQ_PRINTF(out, "%pB\n", addresses_to_name[i]);
	BPF_SEQ_PRINTF(out, "\n\n");
	return 0;
}
