/* The writing end of the agent's store, which mends what it can. Every call may wait for the disk.
 */
#pragma once

#include <limits.h>

#include "agent/history/batch.h"
#include "agent/history/store/store.h"

struct keeper {
	char directory[PATH_MAX - 64], path[PATH_MAX - 48], socket[PATH_MAX];
	struct store *store;
	_Atomic(struct store *) reader;
	bool checked;	    /* since the agent started */
	bool just_replaced; /* so a store that is bad from birth is not set aside again and again */
	char set_aside[PATH_MAX];
	double pruned_at;
	size_t bytes_since_pruning;
	long last_incident; /* as of when the store was opened */
	uint64_t file_bytes;
};

/* Open the store if need be, write the batch, which may be empty, and keep within the limits. */
int keeper__write(struct keeper *keeper, const struct batch *batch, struct retention retention,
		  bool suspect);
void keeper__close(struct keeper *keeper);

/* These two may be called on another thread. */
struct store *keeper__lend_reader(struct keeper *keeper);
void keeper__return_reader(struct keeper *keeper, struct store *reader);
