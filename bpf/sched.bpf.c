/*
 * Run-queue waits, busy time and quota throttling. The scheduler already stamps each task as it
 * is queued (sched_info), so one tracer on the switch is enough and wake-ups cost nothing.
 */
#include "bpf/lib/cpu_areas.bpf.h"
#include "bpf/lib/drift_sched.bpf.h"
#include "bpf/lib/ledger.bpf.h"
#include "bpf/sched.h"

#define TASK_SLOTS 8192
#define QUOTA_GROUPS 1024
#define THROTTLE_SLOTS 256
/* Tasks that one batch of completions wakes together wait less than this for each other. */
#define LONG_WAIT_NS NSEC_PER_MSEC
/* Two default quota periods. */
#define RECENTLY_THROTTLED_NS (200 * NSEC_PER_MSEC)
/*
 * Shorter slices and waits add up until they reach this, and go to the task that tips the sum:
 * a fair sample by time, which keeps a storm of switches out of the ledger.
 */
#define SMALLEST_CHARGE_NS (250 * NSEC_PER_USEC)

const volatile __u32 cpu_count = 1;
const volatile __u64 started_at;
const volatile __s64 cpustat_distance, kstat_distance, irq_stat_distance, ksoftirqd_distance;
/* Which 32-bit words of irq_stat count interrupts that kstat leaves out. */
const volatile __u64 irq_stat_words;

struct task_slot {
	u32 pid;
	u32 moved_asleep;
	u64 run_delay;
};

struct quota_seen {
	aging_time used_at;
	u64 throttled_ns;
	u32 throttled_periods;
};

/* By a hash of the task group. Read only within moments of a throttle anywhere. */
struct {
	__u64 group;
	__u64 at;
} throttles[THROTTLE_SLOTS];
__u64 last_throttle_at;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct sched_counters);
} sched_counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1); /* the possible CPUs */
	__type(key, u32);
	__type(value, struct cpu_reading);
} cpu_readings SEC(".maps");

/* By pid, without chaining: a collision costs only the part of a wait before a migration. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TASK_SLOTS);
	__type(key, u32);
	__type(value, struct task_slot);
} sched_tasks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, QUOTA_GROUPS);
	__type(key, u64);
	__type(value, struct quota_seen);
} quota_groups SEC(".maps");
__u64 quota_groups_added;

/* Entering a program costs more than ours do, so another collector's may follow ours directly. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u32);
} switch_follower SEC(".maps");

/* Always 0. For a constant the kernel would patch the jump, which has crashed older ones. */
__u32 follower_index;

static __always_inline u32 throttle_slot(u64 group)
{
	return (group * 0x9e3779b97f4a7c15ULL >> 56) % THROTTLE_SLOTS;
}

static __always_inline u64 group_of(struct task_struct *task)
{
	return (u64)BPF_CORE_READ(task, se.cfs_rq, tg);
}

/* Charge what the group's own accounts (cpu.stat) have gained since it was last throttled. */
static __always_inline void charge_quota(struct task_struct *task, struct task_group *group)
{
	u64 place = cgroup_key(BPF_CORE_READ(group, css.cgroup)), periods, throttled_ns;
	struct quota_seen now = { .used_at = aging_now() };
	struct quota_seen *seen = aging_lookup(&quota_groups, place, now.used_at);

	now.throttled_ns = BPF_CORE_READ(group, cfs_bandwidth.throttled_time);
	now.throttled_periods = BPF_CORE_READ(group, cfs_bandwidth.nr_throttled);
	if (!seen) {
		aging_insert(&quota_groups, place, &now, &quota_groups_added);
		return;
	}
	periods = now.throttled_periods - seen->throttled_periods;
	throttled_ns = time_between(seen->throttled_ns, now.throttled_ns);
	*seen = now;
	if (!periods && !throttled_ns)
		return;
	ledger_charge_task(task, CONTROLLER(cpu), ACCOUNT_quota_wait, place, throttled_ns, 0);
	ledger_charge_task(task, CONTROLLER(cpu), ACCOUNT_quota_use, place,
			   periods * BPF_CORE_READ(group, cfs_bandwidth.quota),
			   periods * BPF_CORE_READ(group, cfs_bandwidth.period));
}

static __always_inline void note_throttle(struct task_struct *task, u64 now)
{
	struct sched_entity *entity = &task->se;
	struct task_group *limited = NULL;
	u64 group = group_of(task);

	throttles[throttle_slot(group)].group = group;
	throttles[throttle_slot(group)].at = last_throttle_at = now;
	for (int depth = 0; entity && !limited && depth < CGROUP_DEPTH; depth++) {
		struct cfs_rq *queue = BPF_CORE_READ(entity, cfs_rq);

		if (BPF_CORE_READ(queue, runtime_enabled) &&
		    BPF_CORE_READ(queue, runtime_remaining) <= 0)
			limited = BPF_CORE_READ(queue, tg);
		entity = BPF_CORE_READ(entity, parent);
	}
	if (limited)
		charge_quota(task, limited);
}

/*
 * A group that uses up its quota would get no more CPU from an empty queue, so its waits are the
 * quota's doing. Before 6.18 they also include the throttled time itself.
 */
static __always_inline bool waited_on_quota(struct task_struct *task, u64 queued_at)
{
	u64 group;

	if (last_throttle_at + RECENTLY_THROTTLED_NS < queued_at)
		return false;
	group = group_of(task);
	return throttles[throttle_slot(group)].group == group &&
	       throttles[throttle_slot(group)].at + RECENTLY_THROTTLED_NS >= queued_at;
}

static __always_inline void charge_sampled(struct task_struct *task, enum account account,
					   u64 *unowned, u64 amount)
{
	*unowned += amount;
	if (*unowned < SMALLEST_CHARGE_NS)
		return;
	ledger_charge_task(task, CONTROLLER(cpu), account, CPU_PLACE(bpf_get_smp_processor_id()),
			   *unowned, 0);
	*unowned = 0;
}

static __always_inline void count_wait(struct sched_counters *counters, struct task_struct *task,
				       u64 now, bool armed)
{
	struct task_slot *slot = array_entry(&sched_tasks, (u32)task->pid % TASK_SLOTS);
	u64 queued_at = task->sched_info.last_queued, run_delay = task->sched_info.run_delay;
	u64 wait = queued_at ? time_between(queued_at, now) : 0;
	bool known, moved_asleep;
	u64 before_migration;

	if (!slot)
		return;
	/* A migration restarts the stamp and banks the wait so far in run_delay. */
	known = slot->pid == (u32)task->pid;
	moved_asleep = known && slot->moved_asleep;
	before_migration = known ? time_between(slot->run_delay, run_delay) : 0;
	*slot = (struct task_slot){ .pid = task->pid, .run_delay = run_delay + wait };
	if (!queued_at || moved_asleep || waited_on_quota(task, queued_at))
		return;

	wait += before_migration;
	counters->wait_ns += wait;
	if (wait > LONG_WAIT_NS)
		counters->long_wait_ns += wait;
	counters->waits[histogram_bucket(wait)]++;
	if (armed)
		charge_sampled(task, ACCOUNT_cpu_wait, &counters->unowned_wait_ns, wait);
}

static __always_inline void count_turn(struct sched_counters *counters, bool busy)
{
	u64 now = bpf_ktime_get_ns();

	if (!busy)
		counters->busy_ns += time_between(counters->turned_at ?: started_at, now);
	counters->turned_at = now;
	counters->busy = busy;
}

/* read_cpus has charged the part of a slice that came before its last run. */
static __always_inline u64 uncharged_slice(const struct cpu_reading *reading, u64 arrival, u64 now)
{
	return time_between(arrival > reading->clock ? arrival : reading->clock, now);
}

static __always_inline void count_switch(struct task_struct *prev, struct task_struct *next)
{
	struct sched_counters *counters = array_entry(&sched_counters, 0);
	u64 now = task_clock(next);
	bool armed = ledger_armed();

	if (!counters)
		return;
	/* Pid 0 is every CPU's idle task: it never waits and owns nothing. */
	if (!prev->pid || !next->pid)
		count_turn(counters, next->pid);
	if (prev->pid && armed) {
		struct cpu_reading *reading =
			array_entry(&cpu_readings, bpf_get_smp_processor_id());

		if (reading)
			charge_sampled(
				prev, ACCOUNT_cpu_use, &counters->unowned_use_ns,
				uncharged_slice(reading, prev->sched_info.last_arrival, now));
	}
	if (bpf_core_field_exists(prev->se.cfs_rq->throttle_count) && prev->pid &&
	    prev->se.cfs_rq->throttle_count)
		note_throttle(prev, now);
	if (next->pid)
		count_wait(counters, next, now, armed);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(sched_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	count_switch(prev, next);
	bpf_tail_call(ctx, &switch_follower, follower_index);
	return 0;
}

/* For kernels that refuse a tail call beside a function, even one that is never reached. */
SEC("tp_btf/sched_switch")
int BPF_PROG(sched_alone, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	count_switch(prev, next);
	return 0;
}

/* Moving a task that sleeps on its queue stamps it as queued, which would book sleep as wait. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(sched_migrate, struct task_struct *task)
{
	struct task_slot *slot;

	if (!task_sleeps_on_queue(task))
		return 0;
	slot = array_entry(&sched_tasks, (u32)task->pid % TASK_SLOTS);
	if (slot)
		*slot = (struct task_slot){ .pid = task->pid, .moved_asleep = true };
	return 0;
}

/* In the newest kernels, other fields come before the array. */
#define CPU_TIME(area, name)                                                       \
	kernel_word(cpu_variable(area, cpustat_distance) +                         \
		    bpf_core_field_offset(((struct kernel_cpustat *)0)->cpustat) + \
		    bpf_core_enum_value(enum cpu_usage_stat, name) * sizeof(u64))

/* Global, so that its stack does not add to that of a charge. */
__noinline u32 architecture_interrupts(u64 irq_stat)
{
	u32 words[IRQ_STAT_WORDS], sum = 0;

	bpf_probe_read_kernel(words, sizeof(words), (void *)irq_stat);
	for (int i = 0; i < IRQ_STAT_WORDS; i++)
		if (irq_stat_words >> i & 1)
			sum += words[i];
	return sum;
}

static __always_inline void read_interrupt_work(struct interrupt_reading *work,
						const struct cpu_area *area,
						struct kernel_stat *kstat)
{
	struct task_struct *thread = (void *)kernel_word(cpu_variable(area, ksoftirqd_distance));

	work->hard_ns = CPU_TIME(area, CPUTIME_IRQ);
	work->soft_ns = CPU_TIME(area, CPUTIME_SOFTIRQ);
	bpf_core_read(work->passes, sizeof(work->passes), &kstat->softirqs);
	if (!ksoftirqd_distance)
		return;
	bpf_core_read(&work->thread_ns, sizeof(u64), &thread->se.sum_exec_runtime);
	bpf_core_read(&work->thread_wait_ns, sizeof(u64), &thread->sched_info.run_delay);
	work->thread_pid = BPF_CORE_READ(thread, pid);
}

__noinline int read_cpu(u32 cpu)
{
	struct cpu_reading *reading = array_entry(&cpu_readings, cpu);
	struct cpu_area *area = array_entry(&cpu_areas, cpu);
	struct task_struct *running;
	struct kernel_stat *kstat;
	struct rq *queue;
	u64 now;

	if (!reading || !area || !area->run_queue)
		return 0;
	queue = (struct rq *)area->run_queue;
	kstat = (struct kernel_stat *)cpu_variable(area, kstat_distance);
	running = BPF_CORE_READ(queue, curr);
	now = BPF_CORE_READ(queue, clock);

	reading->online = BPF_CORE_READ(queue, online);
	reading->busy = BPF_CORE_READ(running, pid) != 0;
	reading->switches = BPF_CORE_READ(queue, nr_switches);
	reading->interrupts = BPF_CORE_READ(kstat, irqs_sum) +
			      architecture_interrupts(cpu_variable(area, irq_stat_distance));
	read_interrupt_work(&reading->work, area, kstat);
	reading->steal_ns = CPU_TIME(area, CPUTIME_STEAL);
	/* A task that has a CPU to itself may not switch for a whole interval. */
	if (reading->busy && reading->clock && ledger_armed())
		ledger_charge_task(running, CONTROLLER(cpu), ACCOUNT_cpu_use, CPU_PLACE(cpu),
				   uncharged_slice(reading,
						   BPF_CORE_READ(running, sched_info.last_arrival),
						   now),
				   0);
	reading->clock = now;
	return 0;
}

SEC("raw_tp")
int read_cpus(void *ctx)
{
	for (u32 cpu = 0; cpu < cpu_count && cpu < MAX_CPUS; cpu++)
		read_cpu(cpu);
	return 0;
}
