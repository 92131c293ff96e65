/* A thread that does, in order, the jobs that the event loop must not wait for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct event_base;
struct worker;

/* The first member of a larger struct that holds the job's input and result. */
struct job {
	void (*run)(struct job *job);	 /* on the worker */
	void (*finish)(struct job *job); /* afterwards, on the loop; it may free the job */
	struct job *next;
};

/* The thread starts with the first job. It has a small stack, and runs at `nice`. */
struct worker *worker__new(struct event_base *events, const char *name, int nice);
int worker__submit(struct worker *worker, struct job *job);

/* Jobs that were submitted and have not finished. */
size_t worker__backlog(const struct worker *worker);

/* Finish the backlog, and whatever that submits, without the loop. False if time ran out. */
bool worker__drain(struct worker *worker, double seconds);

/* A worker that is stuck in a job is abandoned, so what its jobs use must not be freed. */
void worker__free(struct worker *worker);
