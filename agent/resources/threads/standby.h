/* Waiting for a lock is how some programs idle. These tell them from the ones that have work. */
#pragma once

#include "agent/resources/threads/tasks.h"

/* In a pool, one thread waits for the next request with the lock, and the rest for their turn. */
bool waits_for_turn_to_idle(const struct task *waiter, const struct task *holder);

/* Whether the waiters of one lock between processes went straight to it, to take over one day. */
bool are_standbys(struct task *const *waiters, size_t count, const struct task *holder);
