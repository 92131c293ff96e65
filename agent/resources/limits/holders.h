/* Searches the open files for who holds inotify instances or one destination's ports. */
#pragma once

#include "agent/resources/limits/pools.h"

#define HOLDERS_MAX 128

struct bpf_link;

struct holder {
	uint64_t key; /* of a pool */
	uint32_t pid;
	double amount;
};

struct holder_list {
	uint64_t destination; /* whose sockets were sought */
	size_t count;
	struct holder of[HOLDERS_MAX];
};

/* Set the first two. */
struct holders {
	struct bpf_link *link;
	struct file_search *search;
	bool is_searching;
	int iterator;
	double began_at;
	struct holder_list found, finding; /* by the last whole search, and by this one so far */
};

/*
 * Look at so many more files. `destination` may be NULL. With `pools`, what an instance shows of
 * its user's counts is read into them.
 */
void holders__search(struct holders *holders, const struct destination *destination, int files,
		     struct pools *pools, double now);
void holders__stop(struct holders *holders);
