/* Reads the task iterator into the table of tasks, a batch at a time. */
#pragma once

#include "agent/resources/threads/frames.h"
#include "agent/resources/threads/tasks.h"

struct sweep {
	struct threads_bpf *bpf;
	struct tasks *tasks;
	struct ring_buffer *exits;
	int iterator; /* -1 between sweeps */
	uint64_t started_ns;
	unsigned completed;
	double lasted; /* from the start of the last whole sweep to its end */
	size_t seen;   /* threads, since the caller last cleared it */
	struct frames frames;
};

int sweep__open(struct sweep *sweep, struct threads_bpf *bpf, struct tasks *tasks);
void sweep__close(struct sweep *sweep);

/* Before a sample's batches: count the threads that have exited, and pass on the selectors. */
void sweep__prepare(struct sweep *sweep, const struct thread_selection *selection);

/* 1 if the sweep has more batches, 0 if this was its last, or an error. */
int sweep__read_batch(struct sweep *sweep);

/*
 * Run an iterator of this object for `allowance`, and give `take` what it writes, in whole records.
 * Returns as sweep__read_batch().
 */
int iterator_read(struct threads_bpf *bpf, int iterator, int allowance,
		  void (*take)(void *context, const char *records, size_t size), void *context);
