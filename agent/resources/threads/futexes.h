/* Tells glibc's mutexes and rwlocks from other futexes, and finds their owners. */
#pragma once

#include "agent/core/stacks/stacks.h"
#include "agent/resources/threads/tasks.h"
#include "agent/resources/threads/wait.h"

#define FUTEXES_MAX 32

struct lock_reading {
	enum wait_kind kind; /* WAIT_MUTEX, WAIT_RWLOCK, or WAIT_FOR_WORK if it is neither */
	uint32_t owner;	     /* in the process's own pid namespace; 0 if none is recorded */
	uint32_t offset;     /* of the futex within the lock */
};

struct futex {
	uint64_t key;
	double known_since, wanted_at, read_at, asked_at;
	uint32_t asked_tid;
	struct lock_reading reading; /* if read_at is not 0 */
	uint32_t owner_tid;
	const char *why_missing;
	unsigned waiters, denials; /* readings that showed no lock */
	bool is_contended;	   /* one thread has waited for it twice */
	struct task *youngest;
};

/* All zero is an empty list. */
struct futexes {
	struct futex of[FUTEXES_MAX];
};

struct lock_reading lock_words_read(const uint32_t words[LOCK_WORDS], uint32_t value);

/* Settle the kind and the holder of each futex wait that has lasted. `stacks` may be NULL. */
void futexes__resolve(struct futexes *futexes, struct tasks *tasks, struct stacks *stacks,
		      double now);
