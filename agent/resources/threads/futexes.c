#include "agent/resources/threads/futexes.h"

#include <linux/futex.h>

/* Words are read only for waits that have lasted this long, unless the thread is selected. */
#define LASTING_SECONDS 0.02
#define LASTING_ALONE_SECONDS 0.5
#define COUNTERS 1021
/* A futex that nobody has waited on for this long may have become something else. */
#define KEPT_SECONDS 3
/* A finding without its holder is made only once the words have had time to come. */
#define PATIENCE_SECONDS 2.5
/* One reading may catch a mutex as it changes hands. */
#define DENIALS 2
#define TID_LIMIT (1U << 22)

/* From glibc's struct_mutex.h and struct_rwlock.h, which are alike on x86-64 and arm64. */
enum {
	MUTEX_LOCK,
	MUTEX_COUNT,
	MUTEX_OWNER,
	MUTEX_USERS,
	MUTEX_KIND
};
enum {
	RWLOCK_READERS,
	RWLOCK_WRITERS,
	RWLOCK_PHASE_FUTEX,
	RWLOCK_WRITERS_FUTEX,
	RWLOCK_PADDING,
	RWLOCK_WRITER = RWLOCK_PADDING + 2
};
#define MUTEX_CONTENDED 2
#define MUTEX_KIND_BITS 0x3f3U
#define RWLOCK_WRITE_LOCKED 2
#define RWLOCK_READER_SHIFT 3

static bool is_mutex(const uint32_t *mutex)
{
	return mutex[MUTEX_LOCK] <= MUTEX_CONTENDED && mutex[MUTEX_OWNER] &&
	       mutex[MUTEX_OWNER] < TID_LIMIT && mutex[MUTEX_COUNT] < 0x10000 &&
	       mutex[MUTEX_USERS] && mutex[MUTEX_USERS] < 0x10000 &&
	       !(mutex[MUTEX_KIND] & ~MUTEX_KIND_BITS);
}

/* One that makes anybody wait has a writer, who either holds it or waits for its readers. */
static bool is_rwlock(const uint32_t *lock)
{
	bool writing = lock[RWLOCK_READERS] & 1;

	return lock[RWLOCK_READERS] & RWLOCK_WRITE_LOCKED && lock[RWLOCK_READERS] < 0x100000 &&
	       lock[RWLOCK_WRITERS] < 0x10000 && lock[RWLOCK_PHASE_FUTEX] <= 3 &&
	       (lock[RWLOCK_PHASE_FUTEX] & 1) == writing && (lock[RWLOCK_WRITERS_FUTEX] | 2) == 3 &&
	       !lock[RWLOCK_PADDING] && !lock[RWLOCK_PADDING + 1] &&
	       (writing ? lock[RWLOCK_WRITER] && lock[RWLOCK_WRITER] < TID_LIMIT
			: !lock[RWLOCK_WRITER] && lock[RWLOCK_READERS] >> RWLOCK_READER_SHIFT);
}

struct lock_reading lock_words_read(const uint32_t words[LOCK_WORDS], uint32_t value)
{
	const uint32_t *futex = words + LOCK_WORDS_BEFORE;

	if (value == MUTEX_CONTENDED && is_mutex(futex))
		return (struct lock_reading){ WAIT_MUTEX, futex[MUTEX_OWNER], 0 };
	for (int index = RWLOCK_PHASE_FUTEX; index <= RWLOCK_WRITERS_FUTEX; index++)
		if (is_rwlock(futex - index))
			return (struct lock_reading){ WAIT_RWLOCK, futex[RWLOCK_WRITER - index],
						      index * sizeof(*futex) };
	return (struct lock_reading){ WAIT_FOR_WORK, 0, 0 };
}

static bool has_inner_tid(const struct task *task, const void *wanted)
{
	const struct thread_report *report = wanted;

	return task->report.inner_tid == report->inner_tid &&
	       task->report.pid_namespace == report->pid_namespace;
}

/* The thread that `waiter` knows as `owner`, if it could hold the lock. */
static uint32_t find_owner(const struct tasks *tasks, const struct task *waiter, uint32_t owner)
{
	struct thread_report wanted = { .inner_tid = owner,
					.pid_namespace = waiter->report.pid_namespace };
	const struct task *task =
		wanted.pid_namespace && owner
			? tasks__search(tasks, waiter->report.pid, has_inner_tid, &wanted)
			: tasks__find(tasks, owner);

	if (!task || task->report.flags & IS_KERNEL ||
	    (!waiter->wait->is_shared && task->report.pid != waiter->report.pid))
		return 0;
	return task->report.head.tid;
}

static bool has_lasted(const struct task *task)
{
	const struct wait *wait = task->wait;

	return wait && wait->futex_address && wait->kind != WAIT_FOR_WORK &&
	       (wait->waited >= LASTING_SECONDS || task->report.selected);
}

static struct futex *futex_of(struct futexes *futexes, uint64_t key)
{
	for (struct futex *futex = futexes->of; futex < futexes->of + FUTEXES_MAX; futex++)
		if (futex->key == key)
			return futex;
	return NULL;
}

/* Those with a lone waiter are the least likely to be locks, and leave room for the others. */
static void enlist(struct futexes *futexes, struct task *task, bool alone, double now)
{
	const struct wait *wait = task->wait;
	struct futex *futex = futex_of(futexes, wait->first_key);

	if (!futex) {
		futex = futex_of(futexes, 0);
		if (alone && futex && futex >= futexes->of + FUTEXES_MAX / 2)
			return;
	}
	if (!futex)
		return;
	if (futex->wanted_at != now) {
		futex->waiters = 0;
		futex->youngest = task;
	}
	if (!futex->key)
		futex->known_since = now;
	futex->key = wait->first_key;
	futex->wanted_at = now;
	futex->waiters++;
	futex->is_contended |= wait->follows_another;
	if (wait->waited < futex->youngest->wait->waited)
		futex->youngest = task;
}

/* As glibc's mutexes wait, unless they have a timeout. */
static bool is_plain_wait(const struct wait *wait)
{
	return wait->futex_value == MUTEX_CONTENDED &&
	       (wait->futex_operation & FUTEX_CMD_MASK) == FUTEX_WAIT;
}

static void take_reading(struct futex *futex, const struct tasks *tasks,
			 struct lock_reading reading, double read_at)
{
	if (reading.owner != futex->reading.owner || !tasks__find(tasks, futex->owner_tid))
		futex->owner_tid = find_owner(tasks, futex->youngest, reading.owner);
	/* Other data may look like a mutex, but will hardly name a thread of the process too. */
	if (reading.owner && !futex->owner_tid &&
	    (futex->waiters < 2 || !is_plain_wait(futex->youngest->wait)))
		reading.kind = WAIT_FOR_WORK;
	futex->denials += reading.kind == WAIT_FOR_WORK;
	/* Between two owners a mutex has none, and is still a mutex. */
	if (reading.kind == WAIT_FOR_WORK && wait_kind_is_lock(futex->reading.kind))
		reading.kind = futex->reading.kind;
	futex->reading = reading;
	futex->read_at = read_at;
}

/* Words are read only while the thread that we name waits, and the youngest will wait longest. */
static void read_words(struct futex *futex, const struct tasks *tasks, struct stacks *stacks,
		       double now)
{
	const struct task *asked = tasks__find(tasks, futex->asked_tid), *waiter = futex->youngest;
	const struct wait *wait = waiter->wait;
	const uint32_t *words = NULL;
	int pid = waiter->report.pid;

	if (futex->asked_tid)
		words = stacks__lock_words(stacks, pid, futex->asked_tid, wait->futex_address);
	if (words)
		take_reading(futex, tasks, lock_words_read(words, wait->futex_value),
			     futex->asked_at);
	if (!asked || !asked->wait || asked->wait->first_key != futex->key) {
		futex->asked_tid = waiter->report.head.tid;
		stacks__lock_words(stacks, pid, futex->asked_tid, wait->futex_address);
	}
	futex->asked_at = now;
	futex->why_missing = stacks__missing(stacks, pid);
}

static void look_into(struct futex *futex, const struct tasks *tasks, struct stacks *stacks,
		      double now)
{
	const struct wait *wait = futex->youngest->wait;
	uint32_t command = wait->futex_operation & FUTEX_CMD_MASK;

	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		futex->reading.kind = WAIT_MUTEX;
		futex->owner_tid = wait->holder;
		futex->read_at = now;
	} else if (wait->futex_value & FUTEX_WAITERS) {
		/* A robust mutex holds its owner's id, and that is what its waiters wait on. */
		uint32_t owner = wait->futex_value & FUTEX_TID_MASK;

		take_reading(futex, tasks, (struct lock_reading){ WAIT_MUTEX, owner, 0 }, now);
	} else if (stacks) {
		read_words(futex, tasks, stacks, now);
	}
}

/*
 * Other libraries' locks, and glibc's inner ones, record no owner. But a condition variable that
 * counts also comes to 2 once.
 */
static bool acts_as_mutex(const struct futex *futex, const struct wait *wait)
{
	bool awaits_words = !futex->read_at && !futex->why_missing &&
			    futex->wanted_at < futex->known_since + PATIENCE_SECONDS;

	if (wait->futex_value != MUTEX_CONTENDED || futex->waiters < 2 || awaits_words)
		return false;
	return futex->is_contended || (futex->why_missing && is_plain_wait(wait));
}

/* Processes may map a shared lock at different pages, and its holder changes. */
static uint64_t key_of_lock(const struct task *waiter, const struct task *holder, uint64_t address)
{
	if (holder && holder->report.pid != waiter->report.pid)
		return wait_key(address % SMALLEST_PAGE, holder->report.parent_pid);
	return wait_key(address, waiter->report.pid);
}

static void apply(const struct futex *futex, const struct tasks *tasks, struct task *task)
{
	struct wait *wait = task->wait;
	enum wait_kind kind = futex->reading.kind;
	uint64_t address = wait->futex_address - futex->reading.offset;

	if (!wait_kind_is_lock(kind) && !acts_as_mutex(futex, wait)) {
		if (futex->denials >= DENIALS || futex->why_missing) {
			task->futex_is_no_lock = !futex->why_missing;
			task->waits_for_work = true;
			wait->kind = WAIT_FOR_WORK;
			*wait->on = '\0';
		}
		return;
	}
	wait->kind = kind == WAIT_RWLOCK ? WAIT_RWLOCK : WAIT_MUTEX;
	wait->state = THREAD_LOCK;
	wait->idle = false;
	wait->holder = futex->owner_tid;
	wait->holder_read_at = futex->read_at;
	wait->why_no_holder = futex->why_missing;
	wait->key = key_of_lock(task, tasks__find(tasks, wait->holder), address);
	task->last_lock = wait->first_key;
	wait__name_futex(wait, kind == WAIT_RWLOCK ? "rwlock" : "mutex", address);
}

static bool has_left_the_queue(const struct task *task, const void *key)
{
	return task->last_lock == *(const uint64_t *)key &&
	       !(task->wait && task->wait->first_key == task->last_lock);
}

/* An owner who began to wait after the words were read has passed the lock to another waiter. */
static void follow_handover(struct futex *futex, const struct tasks *tasks, double now)
{
	const struct task *owner = tasks__find(tasks, futex->owner_tid), *next;

	if (!owner || !owner->wait || owner->wait->first_key != futex->key ||
	    owner->wait->seen_at - owner->wait->waited < futex->read_at - LASTING_SECONDS)
		return;
	next = tasks__search(tasks, owner->report.pid, has_left_the_queue, &futex->key);
	if (!next)
		return;
	futex->owner_tid = next->report.head.tid;
	futex->reading.owner = 0;
	futex->read_at = now;
}

/* Keys that share a counter only make a lone waiter look like one of several. */
static void enlist_all(struct futexes *futexes, const struct tasks *tasks, double now)
{
	uint8_t waiters[COUNTERS] = { 0 };
	struct task *task;

	LIST_FOREACH(task, &tasks->active, link)
		if (has_lasted(task) && waiters[task->wait->first_key % COUNTERS] < 2)
			waiters[task->wait->first_key % COUNTERS]++;
	LIST_FOREACH(task, &tasks->active, link) {
		const struct wait *wait = task->wait;
		bool alone = has_lasted(task) && waiters[wait->first_key % COUNTERS] < 2;

		if (has_lasted(task) && (!alone || wait->is_shared || task->report.selected ||
					 wait->waited >= LASTING_ALONE_SECONDS))
			enlist(futexes, task, alone, now);
	}
}

void futexes__resolve(struct futexes *futexes, struct tasks *tasks, struct stacks *stacks,
		      double now)
{
	bool any = false;
	struct task *task;

	enlist_all(futexes, tasks, now);
	for (struct futex *futex = futexes->of; futex < futexes->of + FUTEXES_MAX; futex++) {
		if (futex->wanted_at == now) {
			look_into(futex, tasks, stacks, now);
			follow_handover(futex, tasks, now);
			any = true;
		} else if (futex->key &&
			   (now > futex->wanted_at + KEPT_SECONDS ||
			    (futex->read_at && !wait_kind_is_lock(futex->reading.kind)))) {
			*futex = (struct futex){ 0 };
		}
	}
	for (task = LIST_FIRST(&tasks->active); any && task; task = LIST_NEXT(task, link)) {
		const struct futex *futex = task->wait && task->wait->futex_address
						    ? futex_of(futexes, task->wait->first_key)
						    : NULL;

		if (futex && futex->wanted_at == now)
			apply(futex, tasks, task);
	}
}
