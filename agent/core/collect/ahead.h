/* Does a sample's longest work just before the sample is due, so that its verdict comes sooner. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#define LONGEST_LEAD_SECONDS 0.05

/* Set the first four. */
struct ahead {
	pthread_mutex_t lock; /* held while `work` runs */
	void (*work)(void *context);
	void *context;
	const char *name; /* of its thread */
	bool started, stopping;
	int timer;
	pthread_t thread;
};

/*
 * Run the work once, ahead of the sample after the one that was `due`, given the seconds that it
 * `takes`. Its thread gets the priority of the first caller. If samples are frequent, or there can
 * be no thread, the work is not run.
 */
void ahead__schedule(struct ahead *ahead, double due, double interval, double takes);
void ahead__stop(struct ahead *ahead);
