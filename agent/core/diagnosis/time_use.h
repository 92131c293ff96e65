/* Where the time of some threads goes: in which state, on what, behind whom, and in which code. */
#pragma once

#include "agent/core/names/lookups.h"
#include "agent/core/stacks/stacks.h"

#define ACTIVITIES_MAX 32
#define ACTIVITY_STACK_MAX 2048

/* One state, waiting on one thing behind one holder. */
struct activity {
	enum thread_state state;
	char on[THREAD_ON_MAX];
	struct party holder; /* its pid is 0 if there is none */
	double seconds;
	char stack[ACTIVITY_STACK_MAX]; /* names, each ending in NUL */
	size_t stack_size;
	double stack_lead; /* in a majority vote among the stacks that were seen */
	int asked;	   /* for how many threads' stacks, in this sample */
};

/* All zero is empty. It allocates nothing until it is made into JSON. */
struct time_use {
	size_t count;
	struct activity activities[ACTIVITIES_MAX];
	double elapsed, thread_seconds;
	double idle_seconds, unseen_seconds; /* waits of busy threads: for work, and not glimpsed */
	char missing[160];		     /* why user stacks are */
};

/* For each sample: begin, add each thread of the work, and end. */
void time_use__begin(struct time_use *use, double elapsed);
void time_use__add(struct time_use *use, const struct thread *thread, double elapsed,
		   struct stacks *stacks);
void time_use__end(struct time_use *use, struct lookups *lookups);

/* {"time": [{"state", "share", "on", "holder", "stack"}], "threads", "busy_threads", "missing"} */
json_t *time_use__to_json(struct time_use *use);
