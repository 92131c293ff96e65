#include "agent/resources/threads/standby.h"

#include <ctype.h>

#include "agent/resources/threads/wait.h"

/* More waiters than a service has standbys are a queue. */
#define STANDBYS_MAX 3
/* A thread that has slept this often has been through a loop. */
#define SLEEPS_OF_WORK 20
#define BUSY_SLEEPS_A_SECOND 2
#define BUSY_CPU_SHARE 0.01
/* Starting may look like work for this long: in one program, and in several alike. */
#define SLOW_START_SECONDS 30
#define USUAL_START_SECONDS 2
#define STARTED_TOGETHER_SECONDS 0.3
/* Whoever has waited this many times as long as it ran before has always waited. */
#define ALWAYS 100

/* "worker-3" and "worker-12" are. */
static bool named_alike(const char *one, const char *other)
{
	for (;; one++, other++) {
		while (isdigit((unsigned char)*one))
			one++;
		while (isdigit((unsigned char)*other))
			other++;
		if (*one != *other || !*one)
			return *one == *other;
	}
}

bool waits_for_turn_to_idle(const struct task *waiter, const struct task *holder)
{
	const struct thread_report *own = &waiter->report, *other = &holder->report;
	bool for_events = other->call == CALL_EVENTS;

	if (!holder->waits_for_work)
		return false;
	if (own->pid != other->pid)
		return for_events && named_alike(own->comm, other->comm) &&
		       (own->parent_pid == other->parent_pid || own->parent_pid == other->pid ||
			own->pid == other->parent_pid);
	if (other->head.tid == other->pid)
		return for_events;
	return own->head.tid == own->pid || named_alike(own->comm, other->comm);
}

static double life_before_wait(const struct task *task)
{
	return task->wait->seen_at - task->wait->waited - task->report.start_ns * 1e-9;
}

static bool was_busy(const struct task *task)
{
	const struct thread_report *report = &task->report;
	double life = life_before_wait(task);

	return report->sleeps >= SLEEPS_OF_WORK && task->wait->waited < ALWAYS * life &&
	       (report->sleeps >= BUSY_SLEEPS_A_SECOND * life ||
		report->cpu_ns * 1e-9 >= BUSY_CPU_SHARE * life);
}

/* A standby starts while another has the lock. One that is older than the holder has had it. */
static bool had_work(const struct task *task, const struct task *holder, bool alone)
{
	double life = life_before_wait(task);
	double head_start =
		holder ? holder->report.start_ns * 1e-9 - task->report.start_ns * 1e-9 : 0;

	if (task->wait->came_back)
		return true;
	/* A holder that began during this wait took over from another, ahead of a standby. */
	if (head_start >= STARTED_TOGETHER_SECONDS &&
	    head_start < life + STARTED_TOGETHER_SECONDS &&
	    task->report.sleeps >= SLEEPS_OF_WORK / 2 && task->report.sleeps >= life / 2)
		return true;
	return was_busy(task) && life >= (alone ? SLOW_START_SECONDS : USUAL_START_SECONDS);
}

/* Scripts that run flock for each piece of work have new waiters, but parents with a past. */
static bool come_from_busy_parents(struct task *const *waiters, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (waiters[i]->wait->siblings_sleeps < SLEEPS_OF_WORK ||
		    (i && waiters[i]->report.parent_pid == waiters[0]->report.parent_pid))
			return false;
	return count > 1;
}

bool are_standbys(struct task *const *waiters, size_t count, const struct task *holder)
{
	if (count > STANDBYS_MAX || come_from_busy_parents(waiters, count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (had_work(waiters[i], holder, count == 1))
			return false;
	return true;
}
