/* Does a sample's longest work just before the sample is due, so that its verdict comes sooner. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Set the first three. */
struct ahead {
	pthread_mutex_t lock; /* held while `work` runs */
	void (*work)(void *context);
	void *context;
	bool started, stopping;
	int timer;
	pthread_t thread;
};

/*
 * Run the work once, at a monotonic time. Its thread gets the priority of the first caller. If
 * there can be no thread, the work is not run.
 */
void ahead__schedule(struct ahead *ahead, double time);
void ahead__stop(struct ahead *ahead);
