/* Finds the process that has a pipe, a locked file or a FUSE connection open. */
#pragma once

#include "agent/resources/threads/skeleton.h"
#include "agent/resources/threads/tasks.h"

#define SEARCHES_MAX 64

struct search {
	struct sought sought;
	enum {
		SEARCH_WANTED,
		SEARCH_RUNNING,
		SEARCH_DONE
	} stage;
	double asked_at, done_at;
	uint32_t pid, candidate;
};

struct openers {
	struct threads_bpf *bpf;
	const struct tasks *tasks;
	int iterator; /* -1 unless a search is running */
	struct search searches[SEARCHES_MAX];
	struct search *running[SOUGHT_MAX];
};

void openers__open(struct openers *openers, struct threads_bpf *bpf, const struct tasks *tasks);
void openers__close(struct openers *openers);

/* The pid that was found, or 0 while there is none. Asking starts the search. */
uint32_t openers__find(struct openers *openers, const struct sought *sought, double now);

/* Look at some more of the host's open files. False if nothing is being sought. */
bool openers__read_batch(struct openers *openers, double now);
