/*
 * Stacks and lock words, which a privileged process of our own reads (docs/stacks.md).
 *
 * No call blocks. Asking starts the work, and the answer is there in a later sample, most often
 * the next. Ask again in each sample for as long as you want it: what nobody asks for is no longer
 * read, and is soon forgotten. A result is good until the next sample. Ids are the host's.
 * All of this is for the thread that calls monitor__next(), unless it says otherwise.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/json.h"

/* What one sample may ask for. Past these, a request gets no answer. */
#define STACKS_MAX_THREADS 128
#define STACKS_MAX_PROCESSES 32

/* The words around a futex: that at its address is words[LOCK_WORDS_BEFORE]. */
#define LOCK_WORDS_BEFORE 4
#define LOCK_WORDS 12

struct stacks;

/*
 * Function names, innermost first: the kernel's, then the program's. The scheduler's frames and
 * those of entering the kernel are left out, and all the kernel's in a plain sleep, poll or futex
 * wait of which the program's are known. The names are outside text.
 */
struct stack {
	double time;   /* monotonic */
	bool running;  /* else it was taken in a wait */
	bool in_futex; /* it waits for a mutex, a condition variable or the like */
	size_t count, kernel_count;
	const char *functions[];
};

struct stacks_options {
	const char *scope; /* scope.h; NULL for the default */
	/*
	 * Optional: copies the scope to put in force after stacks__reload(), of up to SCOPE_MAX
	 * bytes. The privileged process calls it, so that its client cannot widen the scope.
	 */
	int (*read_scope)(const void *context, char *scope);
	const void *context;
};

/* Forks the privileged process, which keeps the rights that it needs of those now held. */
struct stacks *stacks__open(const struct stacks_options *options, bool debug);
void stacks__close(struct stacks *stacks);

/* The monitor's: take in the answers before a sample, and send its requests after it. */
void stacks__receive(struct stacks *stacks);
void stacks__send(struct stacks *stacks);

/* For any thread. */
void stacks__reload(struct stacks *stacks);

/* The latest stack of a thread, whether it waits or runs. NULL until there is one. */
const struct stack *stacks__of_thread(struct stacks *stacks, int pid, int tid);

/*
 * The stack in which a process has run most since it was first asked for. NULL until it has been
 * seen on a CPU. With `family`, its descendants count as well, as for a party with workers.
 */
const struct stack *stacks__of_running(struct stacks *stacks, int pid, bool family);

/*
 * LOCK_WORDS words around the futex at `address`, or NULL until they have been read. They are read
 * only while thread `tid` waits on that very futex, so ask with the same waiter each time.
 */
const uint32_t *stacks__lock_words(struct stacks *stacks, int pid, int tid, uint64_t address);

/*
 * Why the user stacks and lock words of a process that was asked for are missing, as a clause
 * such as "[stacks] user is off". NULL if they are not, or if that is not known yet.
 */
const char *stacks__missing(const struct stacks *stacks, int pid);

/* The stacks that came in for this sample, for arrivals_get(); or NULL. They never change. */
json_t *stacks__arrivals(const struct stacks *stacks);

/* An array of its names; an empty one for NULL. */
json_t *stack__to_json(const struct stack *stack);
