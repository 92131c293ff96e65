#include "agent/resources/threads/sweep.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/resources/threads/wait.h"
#include "util/duration.h"
#include "util/error.h"

#define BATCH_THREADS 768
#define KERNEL_BUFFER_PAGES 8
/* A thread that sleeps this often between two waits for a lock does work in between. */
#define SLEEPS_OF_WORK 10

_Static_assert(SELECTORS_MAX == THREAD_SELECTORS_MAX, "BPF has room for every selector");

static int count_exit(void *tasks, void *report, size_t size)
{
	(void)size;
	tasks__count_exit(tasks, report);
	return 0;
}

int sweep__open(struct sweep *sweep, struct threads_bpf *bpf, struct tasks *tasks)
{
	sweep->bpf = bpf;
	sweep->tasks = tasks;
	sweep->iterator = -1;
	tasks->unseen_from_ns = UINT64_MAX;
	sweep->exits = ring_buffer__new(bpf_map__fd(bpf->maps.exits), count_exit, tasks, NULL);
	return sweep->exits ? 0 : error_from_errno("cannot map the ring buffer of exits");
}

void sweep__close(struct sweep *sweep)
{
	ring_buffer__free(sweep->exits);
	if (sweep->bpf && sweep->iterator >= 0)
		close(sweep->iterator);
}

void sweep__prepare(struct sweep *sweep, const struct thread_selection *selection)
{
	struct sweep_control *control = &sweep->bpf->bss->control;

	ring_buffer__consume(sweep->exits);
	memset(control->sets, 0, sizeof(control->sets));
	control->selectors_in_use = atomic_load(&selection->ready);
	for (int i = 0; i < SELECTORS_MAX && control->selectors_in_use >> i; i++) {
		struct selector *selector = &control->selectors[i];

		selector->pid = selection->slots[i].pid;
		selector->cgroup_hash = selection->slots[i].cgroup_hash;
		selector->cgroup_level = selection->slots[i].cgroup_level;
		memcpy(selector->comm, selection->slots[i].comm, sizeof(selector->comm));
	}
}

int iterator_read(struct threads_bpf *bpf, int iterator, int allowance,
		  void (*take)(void *context, const char *records, size_t size), void *context)
{
	/* As large as the kernel's, so that no record is split. Pages that stay unused cost
	 * nothing. */
	static __u64 buffer[KERNEL_BUFFER_PAGES * 65536 / sizeof(__u64)];
	struct sweep_control *control = &bpf->bss->control;

	control->allowance = allowance;
	while (control->allowance > 0) {
		ssize_t size;

		control->clock = 0;
		control->read++;
		size = read(iterator, buffer, sizeof(buffer));
		if (size < 0)
			return errno == EAGAIN ? 1 : error_from_errno("cannot read its iterator");
		if (!size)
			return 0;
		take(context, (const char *)buffer, size);
	}
	return 1;
}

static void take_wait(struct sweep *sweep, struct task *task, const struct wait_report *report)
{
	const char *frames[FRAMES_MAX + 1];
	const struct wait *before = task->wait;
	struct wait wait;

	frames__name(&sweep->frames, sweep->bpf, report, frames);
	wait__classify(&wait, report, frames);
	if (wait.kind == WAIT_FUTEX && task->futex_is_no_lock)
		wait = (struct wait){ .kind = WAIT_FOR_WORK, .state = THREAD_SLEEP, .idle = true };
	if (before && wait.key && before->first_key == wait.key) {
		wait.follows_another = task->sleeps_since || before->follows_another;
		wait.came_back = before->came_back || task->sleeps_since >= SLEEPS_OF_WORK;
	}
	wait.first_key = wait.key;
	task->waits_for_work = wait.kind == WAIT_FOR_WORK;
	tasks__set_active(sweep->tasks, task, !task->waits_for_work || task->report.selected);
	if (task->is_active && !task->wait)
		task->wait = malloc(sizeof(wait));
	if (task->wait)
		*task->wait = wait;
}

static void take_report(struct sweep *sweep, const struct thread_report *report, double now)
{
	struct task *task = tasks__update(sweep->tasks, report, now);

	if (!task)
		return;
	if (report->head.size == sizeof(struct wait_report)) {
		take_wait(sweep, task, (const struct wait_report *)report);
		return;
	}
	task->waits_for_work = !(report->flags & IS_STOPPED) &&
			       (report->call == CALL_EVENTS || report->call == CALL_CONDITION);
	tasks__set_active(sweep->tasks, task, false);
	tasks__set_active(sweep->tasks, task, report->flags & IS_RUNNABLE || report->selected);
}

/* It goes with its first thread, so it must not come without. */
static void take_process(struct tasks *tasks, const struct process_report *report, double now)
{
	if (tasks__find(tasks, report->use.who.pid))
		process_table__update(
			tasks->processes, &report->use,
			report->head.size == sizeof(*report) ? &report->cgroups : NULL, now);
}

static void take_reports(void *context, const char *records, size_t size)
{
	double now = clock_seconds(CLOCK_MONOTONIC);
	struct sweep *sweep = context;

	for (const char *end = records + size; records < end;) {
		const struct report_head *head = (const void *)records;

		sweep->seen += head->tid != 0;
		if (!head->tid)
			take_process(sweep->tasks, (const void *)head, now);
		else if (head->size == sizeof(*head))
			tasks__confirm(sweep->tasks, head->tid, now);
		else
			take_report(sweep, (const void *)head, now);
		records += head->size;
	}
}

static int start_sweep(struct sweep *sweep)
{
	struct sweep_control *control = &sweep->bpf->bss->control;

	sweep->iterator = bpf_iter_create(bpf_link__fd(sweep->bpf->links.report_thread));
	if (sweep->iterator < 0)
		return error_from_errno("cannot start its iterator");
	control->sweep++;
	sweep->started_ns = clock_seconds(CLOCK_MONOTONIC) * 1e9;
	return 0;
}

int sweep__read_batch(struct sweep *sweep)
{
	int more = sweep->iterator < 0 ? start_sweep(sweep) : 0;

	if (more < 0)
		return more;
	more = iterator_read(sweep->bpf, sweep->iterator, BATCH_THREADS, take_reports, sweep);
	if (more > 0)
		return more;
	close(sweep->iterator);
	sweep->iterator = -1;
	tasks__end_sweep(sweep->tasks);
	/* After a failure the table lacks threads, so the next sweep reports all. */
	sweep->bpf->bss->control.previous_ns = more ? 0 : sweep->started_ns;
	sweep->tasks->unseen_from_ns = sweep->started_ns;
	sweep->lasted = clock_seconds(CLOCK_MONOTONIC) - sweep->started_ns * 1e-9;
	sweep->completed += !more;
	sweep->tasks->processes->is_whole = sweep->completed;
	return more;
}
