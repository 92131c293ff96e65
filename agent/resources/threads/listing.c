#include "agent/resources/threads/listing.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "agent/core/findings/faults.h"
#include "agent/resources/threads/wait.h"
#include "util/text.h"

/* A parent that has waited for this long supervises its child. */
#define SUPERVISING_SECONDS 10
#define CHAIN_MAX 8

struct listing {
	struct tasks *tasks;
	struct sample *sample;
	unsigned number;
	uint32_t selectors;
};

static void describe_process(const struct tasks *tasks, const struct task *task,
			     struct process *process)
{
	const struct task *first = tasks__find(tasks, task->report.pid) ?: task;
	const struct task *parent = tasks__find(tasks, task->report.parent_pid);

	process->pid = task->report.pid;
	process->parent_pid = task->report.parent_pid;
	process->uid = task->report.uid;
	process->nice = task->report.nice; // NOLINT(bugprone-signed-char-misuse)
	text_copy(process->comm, sizeof(process->comm), first->report.comm);
	text_copy(process->parent_comm, sizeof(process->parent_comm),
		  parent ? parent->report.comm : "");
	text_copy(process->cgroup, sizeof(process->cgroup),
		  task->group ? task->group->usage.cgroup : "");
}

/* To look, we may have taken its CPU. Then the counters show that it hardly ever waits for one. */
static enum thread_state state_of(const struct task *task)
{
	if (task->wait)
		return task->wait->state;
	if (!(task->report.flags & IS_RUNNABLE))
		return THREAD_SLEEP;
	if (task->report.flags & IS_THROTTLED)
		return THREAD_THROTTLED;
	return task->report.flags & IS_ON_CPU || task->runnable < task->running / 8
		       ? THREAD_RUNNING
		       : THREAD_RUNQUEUE;
}

/* Whoever asks about a standby, a script or a filter wants to hear what it waits for. */
static bool is_idle(const struct task *task, bool selected)
{
	const struct wait *wait = task->wait;

	if (!wait)
		return !(task->report.flags & IS_RUNNABLE) &&
		       !(selected && task->report.flags & IS_STOPPED);
	if (wait->state == THREAD_CHILD && wait->kind == WAIT_ORDINARY)
		return !selected && wait->waited > SUPERVISING_SECONDS;
	if (selected && task->report.head.tid == task->report.pid &&
	    (wait->kind == WAIT_FILE_LOCK || wait->state == THREAD_PIPE))
		return false;
	return wait->idle;
}

static const char *doing(const struct task *task, enum thread_state state)
{
	static const char *const words[THREAD_STATE_COUNT] = {
		[THREAD_RUNNING] = "running",
		[THREAD_RUNQUEUE] = "waiting for a CPU",
		[THREAD_THROTTLED] = "held back by its CPU quota",
		[THREAD_PAGING] = "waiting for memory",
		[THREAD_DISK] = "waiting for a disk",
		[THREAD_FILESYSTEM] = "waiting for a filesystem",
		[THREAD_LOCK] = "waiting for a lock",
		[THREAD_PIPE] = "waiting for a pipe",
		[THREAD_UPSTREAM] = "waiting for a peer",
		[THREAD_CHILD] = "waiting for a child",
		[THREAD_SLEEP] = "sleeping",
	};

	if (task->report.flags & IS_STOPPED)
		return THREAD_STOPPED;
	if (state == THREAD_SLEEP && task->report.flags & IS_BLOCKED)
		return "in state D";
	if (state == THREAD_SLEEP && task->waits_for_work)
		return task->report.call == CALL_CONDITION ? "waiting for another thread"
							   : "waiting for input";
	return words[state];
}

/* Of a daemon or a file lock's holder we know only the process: take a thread that has work. */
static const struct task *thread_at_work(const struct tasks *tasks, const struct task *first)
{
	const struct task *best = first;

	for (const struct task *task = first; task; task = tasks__next_sibling(tasks, task)) {
		if (task->is_active && !is_idle(task, false))
			return task;
		if (best->waits_for_work && !task->waits_for_work)
			best = task;
	}
	return best;
}

static const struct task *describe_wait(const struct tasks *tasks, const struct wait *wait,
					struct thread *thread)
{
	const struct wait *cause = wait->fault == FAULT_fs_wait ? wait->root : wait;
	const struct task *holder = tasks__find(tasks, cause->holder);

	thread->waited = wait->waited;
	thread->fault = wait->fault;
	thread->place = wait->place;
	thread->kind = cause->kind;
	thread->deadlocked = wait->deadlocked;
	text_copy(thread->on, sizeof(thread->on), wait->kind == WAIT_FUTEX ? "" : wait->on);
	text_copy(thread->remark, sizeof(thread->remark),
		  cause->why_no_holder ?: cause->filesystem);
	if (holder && cause->sought.kind)
		holder = thread_at_work(tasks, holder);
	if (holder) {
		describe_process(tasks, holder, &thread->holder);
		thread->holder_tid = holder->report.head.tid;
	}
	return holder;
}

/* Returns the thread that holds this one up. */
static const struct task *list(const struct listing *listing, struct task *task)
{
	struct thread thread = { .tid = task->report.head.tid, .fault = -1, .place = NO_PLACE };
	double seen_at = tasks__seen_at(listing->tasks, task);
	const struct task *holder = NULL;

	task->listed_in = listing->number;
	text_copy(thread.comm, sizeof(thread.comm), task->report.comm);
	describe_process(listing->tasks, task, &thread.process);
	thread.selected = task->report.selected & listing->selectors;
	thread.state = state_of(task);
	thread.idle = is_idle(task, thread.selected);
	thread.doing = doing(task, thread.state);
	if (!(task->report.flags & IS_RUNNABLE))
		thread.waited = task->report.waited_ms / 1e3 + seen_at - task->reported_at;
	if (seen_at == task->reported_at) {
		thread.running = task->running;
		thread.runnable = task->runnable;
	}
	if (task->report.flags & IS_STOPPED)
		text_copy(thread.on, sizeof(thread.on), THREAD_STOPPED);
	if (task->wait)
		holder = describe_wait(listing->tasks, task->wait, &thread);
	sample__add_thread(listing->sample, &thread);
	return holder;
}

/* Time on a CPU and in its queue is measured. The rest is put down to the wait that was seen. */
static void count_wait(const struct task *task, double elapsed)
{
	enum thread_state state = state_of(task);
	float rest = 1 - task->running - (state == THREAD_THROTTLED ? 0 : task->runnable);

	if (task->group && state != THREAD_RUNNING && state != THREAD_RUNQUEUE)
		task->group->usage.seconds[state] +=
			task->wait && task->wait->waited >= elapsed ? elapsed : rest * elapsed;
}

void tasks_list(struct tasks *tasks, struct sample *sample, unsigned number, uint32_t selectors)
{
	const struct listing listing = { tasks, sample, number, selectors };
	uint32_t self = getpid();
	struct task *task;

	LIST_FOREACH(task, &tasks->active, link) {
		/* We are always running when we look. */
		bool idle = is_idle(task, false) || (task->report.pid == self && !task->wait);
		const struct task *next = task;

		if (!idle)
			count_wait(task, sample->elapsed);
		if (idle && !(task->report.selected & selectors))
			continue;
		for (int i = 0; next && next->listed_in != number && i < CHAIN_MAX; i++)
			next = list(&listing, (struct task *)next);
	}
}
