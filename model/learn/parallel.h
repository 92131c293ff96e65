/* Long work: spreading it over the cores, and saying how far it has come. */
#pragma once

#include <stddef.h>

#define PARALLEL_MAX_THREADS 64

/* `worker` is below parallel_threads(), and no two running tasks share one: index scratch by it. */
typedef int parallel_task(void *context, size_t index, unsigned int worker);

/* How many workers parallel_for() may use; 0 asks for every CPU that we may run on. */
unsigned int parallel_threads(unsigned int wanted);

/*
 * Run `task` for each index below `count`, in any order. A loop inside a task of a loop that has
 * several workers runs on that task's thread. Returns the error, and leaves the message, of the
 * lowest index that failed.
 */
int parallel_for(size_t count, unsigned int threads, parallel_task *task, void *context);

struct progress {
	/* May be called from any worker. */
	void (*report)(void *context, const char *stage, size_t done, size_t total);
	void *context;
};

/* Does nothing if `progress` is NULL. */
void progress__report(const struct progress *progress, const char *stage, size_t done,
		      size_t total);
