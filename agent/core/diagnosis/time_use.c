#include "agent/core/diagnosis/time_use.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/names/parties.h"
#include "util/duration.h"
#include "util/text.h"

/* A thread that is idle, and runs for less than this, only keeps a timer. */
#define IDLE_SHARE 0.02F
#define SMALLEST_SHARE 0.005
#define STACKS_PER_ACTIVITY 4

static bool is_on_cpu_or_queued(enum thread_state state)
{
	return state == THREAD_RUNNING || state == THREAD_RUNQUEUE;
}

/* With no room for another, a wait is counted under its state alone. */
static struct activity *find_activity(struct time_use *use, enum thread_state state, const char *on,
				      const struct process *holder)
{
	struct activity *activity = use->activities;

	for (; activity < use->activities + use->count; activity++)
		if (activity->state == state && !strcmp(activity->on, on) &&
		    activity->holder.pid == holder->pid)
			return activity;
	if (use->count >= ACTIVITIES_MAX - THREAD_STATE_COUNT && (*on || holder->pid))
		return find_activity(use, state, "", &(struct process){ 0 });
	use->count++;
	activity->state = state;
	text_copy(activity->on, sizeof(activity->on), on);
	process__party(holder, &activity->holder);
	return activity;
}

static void vote(struct activity *activity, const struct stack *stack, double weight)
{
	char text[ACTIVITY_STACK_MAX];
	size_t size = 0;

	for (size_t i = 0; i < stack->count && size + strlen(stack->functions[i]) < sizeof(text);
	     i++)
		size = stpcpy(text + size, stack->functions[i]) + 1 - text;
	if (size != activity->stack_size || memcmp(text, activity->stack, size) != 0)
		weight = -weight;
	activity->stack_lead += weight;
	if (activity->stack_lead > 0)
		return;
	activity->stack_lead = -activity->stack_lead;
	activity->stack_size = size;
	memcpy(activity->stack, text, size);
}

/* A stack is a sample old, so it counts for less unless the thread has waited ever since. */
static void ask_for_stack(struct time_use *use, struct activity *activity,
			  const struct thread *thread, double seconds, struct stacks *stacks)
{
	bool running = activity->state == THREAD_RUNNING;
	int pid = thread->process.pid;
	const struct stack *stack;

	if (!stacks || activity->asked++ >= STACKS_PER_ACTIVITY)
		return;
	stack = running ? stacks__of_running(stacks, pid, false)
			: stacks__of_thread(stacks, pid, thread->tid);
	if (stacks__missing(stacks, pid))
		text_copy(use->missing, sizeof(use->missing), stacks__missing(stacks, pid));
	if (!stack || !stack->count || (!running && stack->running))
		return;
	if (running)
		seconds *= use->elapsed; /* the later answers rest on more */
	else if (thread->waited < clock_seconds(CLOCK_MONOTONIC) - stack->time)
		seconds /= 4;
	vote(activity, stack, seconds);
}

void time_use__begin(struct time_use *use, double elapsed)
{
	use->elapsed += elapsed;
	for (size_t i = 0; i < use->count; i++)
		use->activities[i].asked = 0;
}

/* Time on and before a CPU is measured. What the rest went to is known only by a glimpse. */
void time_use__add(struct time_use *use, const struct thread *thread, double elapsed,
		   struct stacks *stacks)
{
	static const struct process nobody;
	double running = fmin(fmax(thread->running, 0), 1) * elapsed;
	double queued = fmin(fmax(thread->runnable, 0) * elapsed, elapsed - running);
	double rest = elapsed - running - queued;
	struct activity *activity;

	use->thread_seconds += elapsed;
	if (thread->idle && running + queued < IDLE_SHARE * elapsed)
		return;
	activity = find_activity(use, THREAD_RUNNING, "", &nobody);
	activity->seconds += running;
	if (running >= IDLE_SHARE * elapsed)
		ask_for_stack(use, activity, thread, running, stacks);
	if (thread->state == THREAD_THROTTLED)
		rest += queued;
	else
		find_activity(use, THREAD_RUNQUEUE, "", &nobody)->seconds += queued;
	if (is_on_cpu_or_queued(thread->state)) {
		use->unseen_seconds += rest;
	} else if (thread->idle) {
		use->idle_seconds += rest;
	} else {
		activity = find_activity(use, thread->state, thread->on, &thread->holder);
		activity->seconds += rest;
		ask_for_stack(use, activity, thread, rest, stacks);
	}
}

void time_use__end(struct time_use *use, struct lookups *lookups)
{
	lookups__wait(lookups, 0, 0);
	for (size_t i = 0; i < use->count; i++)
		if (use->activities[i].holder.pid)
			party__name(&use->activities[i].holder, lookups,
				    clock_seconds(CLOCK_MONOTONIC));
}

/* The waits that no glimpse caught are taken to be like those that one did. Returns the total. */
static double share_out_unseen(struct time_use *use)
{
	struct activity *activity, *end = use->activities + use->count;
	double seen = use->idle_seconds, total = 0;

	for (activity = use->activities; activity < end; activity++)
		seen += is_on_cpu_or_queued(activity->state) ? 0 : activity->seconds;
	for (activity = use->activities; activity < end; activity++) {
		if (!is_on_cpu_or_queued(activity->state) && seen > 0)
			activity->seconds *= 1 + use->unseen_seconds / seen;
		total += activity->seconds;
	}
	use->unseen_seconds = 0;
	return total;
}

static int by_seconds(const void *left, const void *right)
{
	const struct activity *a = left, *b = right;

	return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static json_t *activity__to_json(const struct activity *activity, double total)
{
	json_t *stack = json_array();

	for (size_t at = 0; at < activity->stack_size; at += strlen(activity->stack + at) + 1)
		json_array_append_new(stack, json_text(activity->stack + at));
	return json_pack("{ss so so so so}", "state", thread_state_name(activity->state), "share",
			 json_measure(activity->seconds / total), "on",
			 json_text(*activity->on ? activity->on : NULL), "holder",
			 activity->holder.pid ? party__to_json(&activity->holder) : json_null(),
			 "stack", stack);
}

json_t *time_use__to_json(struct time_use *use)
{
	double total = share_out_unseen(use);
	json_t *time = json_array();

	qsort(use->activities, use->count, sizeof(*use->activities), by_seconds);
	for (size_t i = 0; i < use->count && use->activities[i].seconds > SMALLEST_SHARE * total;
	     i++)
		json_array_append_new(time, activity__to_json(&use->activities[i], total));
	return json_pack("{so sI so so}", "time", time, "threads",
			 (json_int_t)fmax(round(use->thread_seconds / use->elapsed), 1),
			 "busy_threads", json_measure(total / use->elapsed), "missing",
			 json_text(*use->missing ? use->missing : NULL));
}
