#include "agent/resources/threads/stuck.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/findings/faults.h"
#include "agent/resources/threads/standby.h"
#include "util/array.h"

#define CHAIN_MAX 32
#define STUCK_SITES_MAX 32
/* In seconds. One wait of this length is a fault. */
#define STUCK 1.0F
#define STUCK_WITH_NO_WITNESS 2.0F /* alone, with no holder, or in the journal */
#define STUCK_UNEXPLAINED 2.0F
#define STUCK_ON_IO 5.0F
#define STUCK_ON_WRITEBACK 30.0F
/* So are waits of these lengths, if they are there at each look for as long as LASTING. */
#define SLOW_LOCK 0.02F
#define SLOW_FILESYSTEM 0.25F
#define LASTING 0.9
/* A journal that commits has a thread waiting for its device at least this often. */
#define COMMIT_SECONDS 3
#define STARVED_SHARE 0.3F
#define MOSTLY_ASLEEP 0.1F

/* The threads that wait for one lock or filesystem. */
struct site {
	struct task *const *waiters;
	size_t count;
	const struct wait *wait; /* of one of them */
	const struct task *holder;
	float longest, usual;
	float runnable; /* summed over the waiters */
	bool server_waits_for_io;
	double seen_at;
};

static struct task *holder_of(const struct tasks *tasks, const struct task *task)
{
	return task->wait && wait_kind_is_lock(task->wait->kind)
		       ? tasks__find(tasks, task->wait->holder)
		       : NULL;
}

/* Threads are seen one after another, so only waits that outlast all the looks form a cycle. */
static bool is_settled(const struct wait *wait)
{
	return wait->waited >= STUCK &&
	       (!wait->holder_read_at || wait->seen_at - wait->waited < wait->holder_read_at);
}

/* The wait that stands for the cycle that `member` is in, if it has settled into a deadlock. */
static const struct wait *deadlock_of(const struct tasks *tasks, const struct task *member)
{
	const struct wait *first = member->wait;
	const struct task *task = member;

	for (int i = 0; i < CHAIN_MAX && (task = holder_of(tasks, task)); i++) {
		if (!task->wait || !is_settled(task->wait))
			return NULL;
		if (task == member)
			return first;
		if (task->wait->key < first->key)
			first = task->wait;
	}
	return NULL;
}

static void follow_chain(const struct tasks *tasks, struct task *task)
{
	const struct task *last = task, *next;
	struct wait *wait = task->wait;
	int steps = 0;

	for (; steps < CHAIN_MAX && (next = holder_of(tasks, last)); steps++)
		last = next;
	if (steps == CHAIN_MAX) {
		wait->root = deadlock_of(tasks, last) ?: wait;
		wait->deadlocked = deadlock_of(tasks, task);
	} else if (wait->kind == WAIT_KERNEL_LOCK && last->wait &&
		   last->wait->kind >= WAIT_FROZEN && last->wait->kind != WAIT_UNEXPLAINED) {
		/* A kernel lock is held only for a moment, unless its holder is held up. */
		wait->root = last->wait;
	}
}

static int by_site(const void *left, const void *right)
{
	const struct wait *a = (*(struct task *const *)left)->wait->root;
	const struct wait *b = (*(struct task *const *)right)->wait->root;

	return (a->key > b->key) - (a->key < b->key);
}

static bool waits_for_io(const struct task *task)
{
	return task->wait && task->wait->kind >= WAIT_JOURNAL && task->wait->kind <= WAIT_WRITEBACK;
}

static bool any_thread_waits_for_io(const struct tasks *tasks, const struct task *task)
{
	while (task && !waits_for_io(task))
		task = tasks__next_sibling(tasks, task);
	return task;
}

static struct site gather(const struct tasks *tasks, struct task *const *waiters, size_t left)
{
	struct site site = { .waiters = waiters, .wait = waiters[0]->wait->root };

	for (; site.count < left && !by_site(waiters, waiters + site.count); site.count++) {
		const struct task *task = waiters[site.count];
		const struct wait *wait = task->wait;

		if (wait->waited > site.longest)
			site.wait = wait->root;
		site.longest = fmaxf(site.longest, wait->waited);
		site.runnable += task->runnable;
		site.seen_at = fmax(site.seen_at, wait->seen_at);
		/* Waits as long as the interval may each be seen just after they began. */
		if (wait->follows_another && task->running + task->runnable < MOSTLY_ASLEEP)
			site.usual = fmaxf(site.usual, task->pace);
	}
	site.usual = fmaxf(site.usual, site.longest);
	site.holder = tasks__find(tasks, site.wait->holder);
	site.server_waits_for_io =
		site.wait->kind == WAIT_FUSE && any_thread_waits_for_io(tasks, site.holder);
	return site;
}

static bool is_deadlock(const struct site *site)
{
	for (size_t i = 0; i < site->count; i++)
		if (site->waiters[i]->wait->deadlocked)
			return true;
	return false;
}

static bool is_idle(const struct site *site)
{
	bool between_processes = site->wait->kind == WAIT_FILE_LOCK ||
				 (site->wait->is_shared && site->holder &&
				  site->holder->report.pid != site->waiters[0]->report.pid);

	if (!wait_kind_is_lock(site->wait->kind) || is_deadlock(site))
		return false;
	if (site->holder && waits_for_turn_to_idle(site->waiters[0], site->holder))
		return true;
	return between_processes && are_standbys(site->waiters, site->count, site->holder);
}

/* Short waits behind a holder that lacks a CPU, a disk or memory are that resource's fault. */
static bool holder_is_short_of_something(const struct task *holder)
{
	return holder && (holder->runnable >= STARVED_SHARE ||
			  holder->report.flags & IS_THROTTLED || waits_for_io(holder));
}

static bool is_slow(const struct site *site)
{
	if (wait_kind_is_filesystem(site->wait->kind))
		return site->wait->kind != WAIT_JOURNAL && !site->server_waits_for_io &&
		       site->usual >= SLOW_FILESYSTEM;
	return site->count > 1 && site->longest >= SLOW_LOCK &&
	       site->runnable < MOSTLY_ASLEEP * site->count &&
	       (site->holder || site->wait->kind != WAIT_KERNEL_LOCK) &&
	       !holder_is_short_of_something(site->holder);
}

static bool is_stuck(const struct stuck *stuck, const struct site *site, double now)
{
	enum wait_kind kind = site->wait->kind;

	if (site->server_waits_for_io)
		return site->longest >= STUCK_ON_IO;
	if (kind == WAIT_JOURNAL)
		return site->longest >= STUCK_WITH_NO_WITNESS &&
		       now > stuck->io_seen_at + COMMIT_SECONDS;
	if (kind == WAIT_KERNEL_LOCK && !site->holder)
		return site->longest >= STUCK_WITH_NO_WITNESS &&
		       (now > stuck->io_seen_at + COMMIT_SECONDS || site->longest >= STUCK_ON_IO);
	if (wait_kind_is_lock(kind) && site->count == 1 && !is_deadlock(site))
		return site->longest >= STUCK_WITH_NO_WITNESS;
	return site->longest >= STUCK;
}

/* A lock that is no file is named with its process. The name must not change with its waiters. */
static int add_place(struct sample *sample, const struct tasks *tasks, const struct site *site)
{
	const struct task *waiter = site->waiters[0], *process;
	const struct wait *wait = site->wait;
	char name[PLACE_NAME_MAX];

	if (wait_kind_is_filesystem(wait->kind))
		return sample__add_place(sample, PLACE_MOUNT, wait->key,
					 *wait->on ? wait->on : "(not known)");
	if (!wait->futex_address && strcmp(wait->on, MMAP_LOCK) != 0)
		return sample__add_place(sample, PLACE_LOCK, wait->key, wait->on);
	for (size_t i = 0; i < site->count; i++)
		if (site->waiters[i]->wait == wait)
			waiter = site->waiters[i];
	process = tasks__find(tasks, waiter->report.pid) ?: waiter;
	if (wait->futex_address && site->holder && site->holder->report.pid != waiter->report.pid)
		snprintf(name, sizeof(name), "shared %.*s of %s", (int)strcspn(wait->on, " "),
			 wait->on, process->report.comm);
	else
		snprintf(name, sizeof(name), "%.64s of %s %u", wait->on, process->report.comm,
			 waiter->report.pid);
	return sample__add_place(sample, PLACE_LOCK, wait->key, name);
}

/* A deadlock is worse than any queue, and of equal queues the older is. */
static bool is_worst(const struct sample *sample, const struct site *site, enum feature waiters,
		     enum feature longest, float deadlocked)
{
	const float *features = sample->features;
	float known =
		sample__reading(sample, sample->worst_places[waiters], FEATURE_lock_deadlocked);

	if ((deadlocked > 0) != (known > 0))
		return deadlocked > 0;
	return site->count != features[waiters] ? site->count > features[waiters]
						: site->longest > features[longest];
}

static void report(struct sample *sample, const struct tasks *tasks, const struct site *site)
{
	bool lock = wait_kind_is_lock(site->wait->kind);
	enum feature waiters = lock ? FEATURE_lock_waiters : FEATURE_fs_waiters;
	enum feature longest = lock ? FEATURE_lock_wait_longest : FEATURE_fs_wait_longest;
	int place = add_place(sample, tasks, site), deadlocked = 0;

	for (size_t i = 0; i < site->count; i++) {
		struct wait *wait = site->waiters[i]->wait;

		wait->fault = lock ? FAULT_lock_wait : FAULT_fs_wait;
		wait->place = place;
		deadlocked += wait->deadlocked;
	}
	if (is_worst(sample, site, waiters, longest, deadlocked)) {
		sample->features[waiters] = site->count;
		sample->features[longest] = site->longest;
		sample->worst_places[waiters] = sample->worst_places[longest] = place;
	}
	sample__note(sample, place, waiters, site->count);
	sample__note(sample, place, longest, site->longest);
	if (lock)
		sample__note(sample, place, FEATURE_lock_deadlocked, deadlocked);
	sample->features[FEATURE_lock_deadlocked] += deadlocked;
}

static struct slow_site recall(const struct stuck *stuck, const struct site *site)
{
	const struct wait *wait = site->wait;
	/* A mutex is known for one only a look after its waiters were first seen. */
	bool seen_before = wait->follows_another && wait->holder_read_at;

	for (size_t i = 0; i < stuck->slow_count; i++)
		if (stuck->slow[i].key == wait->key)
			return stuck->slow[i];
	return (struct slow_site){ wait->key, seen_before ? wait->holder_read_at : site->seen_at,
				   false };
}

/* Returns whether the site is to be remembered, as `memory`. */
static bool judge_site(const struct stuck *stuck, const struct site *site, struct slow_site *memory,
		       double now)
{
	bool slow = is_slow(site), was_stuck;

	*memory = recall(stuck, site);
	was_stuck = memory->stuck;
	/* Workers that wait for long enough would come to look like standbys. */
	if (!(was_stuck && site->longest >= STUCK) && is_idle(site)) {
		for (size_t i = 0; i < site->count; i++)
			site->waiters[i]->wait->idle = true;
		return false;
	}
	memory->stuck =
		is_stuck(stuck, site, now) || (slow && site->seen_at - memory->since >= LASTING);
	return slow || memory->stuck;
}

/* The finding of the lock that its one waiter holds tells of it. */
static bool is_link_of_chain(const struct site *site, const struct site *sites, size_t count)
{
	for (const struct site *other = sites; other < sites + count; other++)
		if (other != site && site->count == 1 && other->holder == site->waiters[0] &&
		    wait_kind_is_lock(site->wait->kind) && wait_kind_is_lock(other->wait->kind) &&
		    !is_deadlock(site))
			return true;
	return false;
}

static void judge_sites(struct stuck *stuck, const struct tasks *tasks, size_t count,
			struct sample *sample, double now)
{
	struct slow_site slow[SLOW_SITES_MAX], memory;
	struct site sites[STUCK_SITES_MAX];
	size_t slow_count = 0, site_count = 0;

	if (count)
		qsort(stuck->waiters, count, sizeof(*stuck->waiters), by_site);
	for (size_t done = 0; done < count;) {
		struct site site = gather(tasks, stuck->waiters + done, count - done);

		done += site.count;
		if (!judge_site(stuck, &site, &memory, now))
			continue;
		if (slow_count < SLOW_SITES_MAX)
			slow[slow_count++] = memory;
		if (memory.stuck && site_count < STUCK_SITES_MAX)
			sites[site_count++] = site;
	}
	memcpy(stuck->slow, slow, slow_count * sizeof(*slow));
	stuck->slow_count = slow_count;
	for (size_t i = 0; i < site_count; i++)
		if (!is_link_of_chain(&sites[i], sites, site_count))
			report(sample, tasks, &sites[i]);
}

static float unexplained_from(enum wait_kind kind)
{
	if (kind == WAIT_UNEXPLAINED)
		return STUCK_UNEXPLAINED;
	if (kind == WAIT_IO)
		return STUCK_ON_IO;
	return kind == WAIT_WRITEBACK || kind == WAIT_JOURNAL ? STUCK_ON_WRITEBACK : INFINITY;
}

/* Whether a fault of a device or of memory explains these is for the classifier to say. */
static void judge_the_rest(const struct tasks *tasks, struct sample *sample)
{
	float *features = sample->features;
	const struct task *task;

	LIST_FOREACH(task, &tasks->active, link) {
		struct wait *wait = task->wait;

		if (!wait || task->report.flags & IS_KERNEL || !(task->report.flags & IS_BLOCKED))
			continue;
		features[FEATURE_threads_blocked]++;
		if (wait->fault >= 0 || wait->root->waited < unexplained_from(wait->root->kind) ||
		    wait->waited < STUCK_UNEXPLAINED)
			continue;
		wait->fault = FAULT_unknown;
		features[FEATURE_stuck_tasks]++;
		features[FEATURE_stuck_longest] =
			fmaxf(features[FEATURE_stuck_longest], wait->waited);
	}
}

void stuck__judge(struct stuck *stuck, struct tasks *tasks, struct sample *sample, double now)
{
	static const enum feature counted[] = {
		FEATURE_threads_blocked, FEATURE_lock_waiters,	FEATURE_lock_wait_longest,
		FEATURE_lock_deadlocked, FEATURE_fs_waiters,	FEATURE_fs_wait_longest,
		FEATURE_stuck_tasks,	 FEATURE_stuck_longest,
	};
	struct task *task;
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(counted); i++)
		sample->features[counted[i]] = 0;
	LIST_FOREACH(task, &tasks->active, link) {
		struct wait *wait = task->wait;

		if (!wait)
			continue;
		wait->root = wait;
		wait->deadlocked = false;
		wait->fault = -1;
		wait->place = NO_PLACE;
		if (wait->kind == WAIT_IO)
			stuck->io_seen_at = now;
		if (wait_kind_is_lock(wait->kind)) {
			wait->idle = false;
			follow_chain(tasks, task);
		}
		if ((wait_kind_is_lock(wait->root->kind) ||
		     wait_kind_is_filesystem(wait->root->kind)) &&
		    !(task->report.flags & IS_KERNEL) &&
		    !array_reserve(&stuck->waiters, &stuck->waiter_capacity, count + 1))
			stuck->waiters[count++] = task;
	}
	judge_sites(stuck, tasks, count, sample, now);
	judge_the_rest(tasks, sample);
}

void stuck__release(struct stuck *stuck)
{
	free(stuck->waiters);
}
