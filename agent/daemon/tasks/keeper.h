/* The writing end of the agent's store, which mends what it can. Every call may wait for the disk.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "agent/history/store/store.h"

/* What the keeper knows of its store, as of the last write. */
struct store_state {
	struct retention limits;
	uint64_t file_bytes;
	bool pruning; /* there may be more to remove, or to roll up */
	char set_aside[PATH_MAX];
	struct loss loss; /* of the store that was set aside */
};

struct keeper {
	char directory[PATH_MAX - 64], path[PATH_MAX - 48], socket[PATH_MAX];
	mode_t mode; /* of the files that it creates */
	struct store *store;
	_Atomic(struct store *) reader;
	bool checked, begun; /* since the agent started */
	bool just_replaced; /* so a store that is bad from birth is not set aside again and again */
	struct retention stated;
	bool settled; /* the limits follow from `stated` and this store */
	double pruned_at;
	size_t bytes_since_pruning;
	struct store_state state;
	/* No id above this was given before the agent started. Any thread may read it. */
	_Atomic long last_incident;
	long last_written_incident;
};

void keeper__init(struct keeper *keeper, const char *directory, const char *socket);

/* Open the store if need be, prune it for a moment, and write the batch, which may be empty. */
int keeper__write(struct keeper *keeper, const struct batch *batch, struct retention stated);

/* A reader met damage: check the whole store, and salvage it if need be. */
int keeper__mend(struct keeper *keeper);

/* After a write that worked: the oldest undelivered events, or NULL. */
json_t *keeper__read_events(struct keeper *keeper, size_t most);

/* After the last write of the run. */
void keeper__finish(struct keeper *keeper);

/* These two may be called on another thread. */
struct store *keeper__lend_reader(struct keeper *keeper);
void keeper__return_reader(struct keeper *keeper, struct store *reader);
