/* CPU time that goes to no task of this host: to interrupts, or to the hypervisor's other guests.
 */
#pragma once

#include "agent/core/sample.h"
#include "bpf/sched.h"

struct interrupt_kind {
	const char *name, *meaning;
	const char *advice; /* optional */
	bool follows_tick;  /* it runs many times a second, however little it has to do */
};

/* One interval of one CPU. Times are shares of the interval. */
struct interrupt_work {
	double share;
	double pass_seconds;		       /* the mean length of a pass of its main kind */
	double thread_running, thread_waiting; /* ksoftirqd */
	uint32_t thread_pid;
	const struct interrupt_kind *kind;
};

/* Of the same CPU, with ksoftirqd counted as a task. */
struct cpu_demand {
	double busy, running, waiting;
};

struct interrupt_work interrupt_work_between(const struct interrupt_reading *before,
					     const struct interrupt_reading *now, double seconds);

/*
 * If it leaves the tasks of the CPU at `place` short, add a place that has the kind in its name,
 * and make their charges those of victims.
 */
void interrupt_work__note(const struct interrupt_work *work, const struct cpu_demand *demand,
			  struct sample *sample, int place);

/* From the name of such a place; NULL for any other. */
const struct interrupt_kind *interrupt_kind_of(const char *place_name);
bool cpu_is_taken(const struct sample *sample, int place);

/* Bring a fading mean of the steal up to date, from a sample that has the host's features. */
void steal_note(double *lasting, struct sample *sample);
