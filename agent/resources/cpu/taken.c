#include "agent/resources/cpu/taken.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "agent/core/collect/collector.h"
#include "util/array.h"

/* A network server at full speed spends up to about half of a CPU in short passes. */
#define MOST_OF_A_CPU 0.65
#define MUCH_OF_A_CPU 0.4
#define LONG_PASS_SECONDS 50e-6
#define NO_IDLE_TIME 0.9
/* In tasks. With less demand, the CPU is one that is set aside for interrupts. */
#define SOME_DEMAND 0.1
#define SOME_WAITING 0.2
/* ksoftirqd gets half of a CPU beside one busy task. A longer queue is the tasks' own doing. */
#define ONE_WAITER_FROM 0.4
#define ONE_WAITER_UP_TO 1.5
#define TICK_PASS_WEIGHT 0.1
#define STEAL_MEMORY_SECONDS 60

#define SPREAD_PACKETS                                                                             \
	"see what each packet costs (perf top -C): shorten firewall chains with sets, and spread " \
	"packets over more CPUs (RSS, RPS)"

static const struct interrupt_kind kinds[SOFTIRQ_KINDS + 1] = {
	{ "hi", "urgent tasklets (HI)", NULL, false },
	{ "timer", "timers (TIMER)", NULL, true },
	{ "net_tx", "network transmit (NET_TX)", SPREAD_PACKETS, false },
	{ "net_rx", "network receive (NET_RX)", SPREAD_PACKETS, false },
	{ "block", "disk completions (BLOCK)",
	  "spread completions over the CPUs: write 2 to the device's queue/rq_affinity", false },
	{ "irq_poll", "polled disk completions (IRQ_POLL)", NULL, false },
	{ "tasklet", "drivers' tasklets (TASKLET)", NULL, false },
	{ "sched", "load balancing (SCHED)", NULL, true },
	{ "hrtimer", "precise timers (HRTIMER)", NULL, true },
	{ "rcu", "RCU callbacks (RCU)", NULL, true },
	[SOFTIRQ_KINDS] = { "irq", "hardware interrupts",
			    "find the line that fires in /proc/interrupts, and check its device",
			    false },
};

/* The kernel counts the passes of each kind, and times only their sum. */
static int main_kind(const struct interrupt_reading *before, const struct interrupt_reading *now)
{
	double most = 0;
	int main = 0;

	for (int kind = 0; kind < SOFTIRQ_KINDS; kind++) {
		double weight = (now->passes[kind] - before->passes[kind]) *
				(kinds[kind].follows_tick ? TICK_PASS_WEIGHT : 1);

		if (weight > most) {
			most = weight;
			main = kind;
		}
	}
	return main;
}

struct interrupt_work interrupt_work_between(const struct interrupt_reading *before,
					     const struct interrupt_reading *now, double seconds)
{
	double hard = counter_delta(now->hard_ns, before->hard_ns) * 1e-9;
	double soft = counter_delta(now->soft_ns, before->soft_ns) * 1e-9;
	int main = main_kind(before, now);

	return (struct interrupt_work){
		.share = fmin((hard + soft) / seconds, 1),
		.pass_seconds = soft / fmax(now->passes[main] - before->passes[main], 1),
		.thread_running = counter_delta(now->thread_ns, before->thread_ns) * 1e-9 / seconds,
		.thread_waiting =
			counter_delta(now->thread_wait_ns, before->thread_wait_ns) * 1e-9 / seconds,
		.thread_pid = now->thread_pid,
		.kind = &kinds[hard > soft ? SOFTIRQ_KINDS : main],
	};
}

static bool leaves_tasks_short(const struct interrupt_work *work, const struct cpu_demand *demand)
{
	double waiting = fmax(demand->waiting - work->thread_waiting, 0);
	double wanted = waiting + fmax(demand->running - work->thread_running, 0);

	if (work->share >= MOST_OF_A_CPU)
		return waiting >= SOME_WAITING ||
		       (demand->busy >= NO_IDLE_TIME && wanted >= SOME_DEMAND);
	return work->share >= MUCH_OF_A_CPU && work->pass_seconds >= LONG_PASS_SECONDS &&
	       demand->busy >= NO_IDLE_TIME && waiting >= ONE_WAITER_FROM &&
	       waiting <= ONE_WAITER_UP_TO;
}

/* A task is booked as running while interrupts land on it. That time it lost, and did not use. */
static void charge_victims(const struct interrupt_work *work, struct sample *sample, uint64_t cpu)
{
	for (size_t i = 0, count = sample->charge_count; i < count; i++) {
		struct charge lost = sample->charges[i];
		bool use = lost.key.account == ACCOUNT_cpu_use;

		if (lost.key.place != cpu || (!use && lost.key.account != ACCOUNT_cpu_wait))
			continue;
		if (use) {
			sample->charges[i].entry.amount = 0;
			lost.entry.amount *= fmax(work->share - work->thread_running, 0);
		}
		lost.key.account = ACCOUNT_softirq_wait;
		if (lost.entry.workload.pid != work->thread_pid)
			sample__add_charge(sample, &lost);
	}
}

void interrupt_work__note(const struct interrupt_work *work, const struct cpu_demand *demand,
			  struct sample *sample, int place)
{
	char name[32];
	uint64_t key;

	sample__note_worst(sample, place, FEATURE_cpu_in_interrupts_worst, work->share);
	sample__note_worst(sample, NO_PLACE, FEATURE_softirq_stall, 0);
	if (place == NO_PLACE || !leaves_tasks_short(work, demand))
		return;
	key = sample->places[place].key;
	snprintf(name, sizeof(name), "%.12s %s", sample->places[place].name, work->kind->name);
	sample__note(sample, place, FEATURE_softirq_stall, work->share);
	sample__note_worst(sample, sample__add_place(sample, PLACE_CPU, key, name),
			   FEATURE_softirq_stall, work->share);
	charge_victims(work, sample, key);
}

const struct interrupt_kind *interrupt_kind_of(const char *place_name)
{
	const char *space = strchr(place_name, ' ');

	for (size_t i = 0; space && i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(space + 1, kinds[i].name))
			return &kinds[i];
	return NULL;
}

bool cpu_is_taken(const struct sample *sample, int place)
{
	return sample__reading(sample, place, FEATURE_softirq_stall) > 0;
}

/* Each wake-up of an idle CPU brings some steal, so less demand than one CPU's counts as that. */
void steal_note(double *lasting, struct sample *sample)
{
	float *features = sample->features;
	double wanted = fmax(features[FEATURE_cpu_busy], 1 / features[FEATURE_cpu_count]);
	double withheld = fmin(features[FEATURE_cpu_steal] / wanted, 1);

	/* The baseline has no CPUs, and the time for which the VM was paused says nothing of now.
	 */
	if (features[FEATURE_cpu_count] > 0 && !sample->gap)
		*lasting += (withheld - *lasting) * -expm1(-sample->elapsed / STEAL_MEMORY_SECONDS);
	features[FEATURE_cpu_steal_lasting] = *lasting;
}
