#include "agent/daemon/tasks/keeper.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "agent/daemon/log.h"
#include "model/base/duration.h"
#include "model/base/error.h"

/* Reading all of a larger store at each start would be a load of its own. */
#define CHECKED_AT_START_BYTES (32 << 20)
#define PRUNING_SECONDS 60
#define PRUNING_BYTES (64 << 10)

/*
 * Opening a store waits for a frozen disk, and reading one that is open does not. So a reader is
 * opened along with the writer, and lent out.
 */
struct store *keeper__lend_reader(struct keeper *keeper)
{
	struct store *reader = atomic_exchange(&keeper->reader, NULL);

	if (reader && !store__has_moved(reader))
		return reader;
	store__close(reader);
	return store__open(keeper->path, STORE_READ);
}

void keeper__return_reader(struct keeper *keeper, struct store *reader)
{
	if (reader && store__rest(reader))
		reader = atomic_exchange(&keeper->reader, reader);
	store__close(reader);
}

void keeper__close(struct keeper *keeper)
{
	store__close(atomic_exchange(&keeper->reader, NULL));
	store__close(keeper->store);
	keeper->store = NULL;
}

/* Before anything is written, so that a damaged store is set aside as it was found. */
static int check_at_start(struct keeper *keeper)
{
	struct store *store;
	int err;

	if (keeper->checked || store_file_bytes(keeper->path) > CHECKED_AT_START_BYTES)
		return 0;
	store = store__open(keeper->path, STORE_AMEND);
	err = store ? store__check(store) : -errno;
	store__close(store);
	keeper->checked = !err;
	return err == -ECORRUPT ? err : 0;
}

static int open_store(struct keeper *keeper)
{
	int err = check_at_start(keeper);
	long last;

	if (err)
		return err;
	mkdir(keeper->directory, 0750);
	keeper->store = store__open(keeper->path, STORE_RECORD);
	last = keeper->store ? store__last_incident(keeper->store) : error_known_negative(-errno);
	if (last < 0)
		return last;
	keeper->last_incident = last;
	err = store__sign(keeper->store, keeper->socket);
	if (!err)
		keeper__return_reader(keeper, store__open(keeper->path, STORE_READ));
	return err;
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
