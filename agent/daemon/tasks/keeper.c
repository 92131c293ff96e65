#include "agent/daemon/tasks/keeper.h"

#include <sys/stat.h>

#include "agent/daemon/log.h"
#include "model/base/duration.h"
#include "model/base/error.h"

/* Reading all of a larger store at each start would be a load of its own. */
#define CHECKED_AT_START_BYTES (32 << 20)
#define PRUNING_SECONDS 60
#define PRUNING_BYTES (64 << 10)

void keeper__close(struct keeper *keeper)
{
	store__close(keeper->store);
	keeper->store = NULL;
}

static int open_store(struct keeper *keeper)
{
	bool check = !keeper->checked && store_file_bytes(keeper->path) <= CHECKED_AT_START_BYTES;
	long last;
	int err;

	mkdir(keeper->directory, 0750);
	keeper->store = store__open(keeper->path, STORE_RECORD);
	if (!keeper->store)
		return -errno;
	err = check ? store__check(keeper->store) : 0;
	keeper->checked = !err;
	last = err ?: store__last_incident(keeper->store);
	if (last < 0)
		return last;
	keeper->last_incident = last;
	return store__sign(keeper->store, keeper->socket);
}

static int prune_if_due(struct keeper *keeper, struct retention retention)
{
	double now = clock_seconds(CLOCK_REALTIME);
	int err;

	if (fabs(now - keeper->pruned_at) < fmin(PRUNING_SECONDS, retention.seconds / 10) &&
	    keeper->bytes_since_pruning < PRUNING_BYTES && keeper->file_bytes <= retention.bytes)
		return 0;
	err = store__prune(keeper->store, retention, now);
	keeper->pruned_at = now;
	keeper->bytes_since_pruning = 0;
	return err;
}

/* Pruning comes first: once the batch is written, nothing may fail and have it written twice. */
static int attempt(struct keeper *keeper, const struct batch *batch, struct retention retention,
		   bool suspect)
{
	int err = keeper->store ? 0 : open_store(keeper);

	if (!err && suspect)
		err = store__check(keeper->store);
	err = err ?: prune_if_due(keeper, retention);
	if (!err && !batch__is_empty(batch)) {
		err = store__write(keeper->store, &batch->frames, batch->incidents);
		keeper->bytes_since_pruning += batch->frames.size;
		keeper->just_replaced &= err != 0;
	}
	if (err)
		keeper__close(keeper);
	return err;
}

static int replace_store(struct keeper *keeper)
{
	int err;

	log_warning("%s", error_message());
	err = store_set_aside(keeper->path, keeper->set_aside, sizeof(keeper->set_aside));
	if (err) {
		keeper->set_aside[0] = '\0';
		return err;
	}
	log_warning("the damaged history was set aside as %s, and a new one begins",
		    keeper->set_aside);
	keeper->just_replaced = true;
	return 0;
}

int keeper__write(struct keeper *keeper, const struct batch *batch, struct retention retention,
		  bool suspect)
{
	int err;

	if (keeper->store && store__has_moved(keeper->store))
		keeper__close(keeper);
	err = attempt(keeper, batch, retention, suspect);
	if (err == -ECORRUPT && !keeper->just_replaced)
		err = replace_store(keeper) ?: attempt(keeper, batch, retention, false);
	keeper->file_bytes = store_file_bytes(keeper->path);
	return err;
}
