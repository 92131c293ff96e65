#include "agent/history/recording.h"

#include <stdlib.h>

static int start(struct recording *recording, const char *path)
{
	long last;

	writer__init(&recording->writer);
	recording->store = store__open(path, STORE_RECORD);
	last = recording->store ? store__last_incident(recording->store) : -errno;
	recording->writer.incidents.last_id = last;
	return last < 0 ? last : store__sign(recording->store, NULL);
}

struct recording *recording__open(const char *path)
{
	struct recording *recording = calloc(1, sizeof(*recording));
	int err = recording ? start(recording, path) : error_no_memory();

	if (!err)
		return recording;
	recording__free(recording);
	errno = -err;
	return NULL;
}

/* Returns 1 if there is more to roll up. */
static int commit(struct recording *recording)
{
	int err = recording->writer.lost_samples
			  ? error_no_memory()
			  : store__write(recording->store, &recording->writer.waiting);

	if (err)
		return err;
	batch__release(&recording->writer.waiting);
	if (recording->retention.bytes)
		err = store__prune_step(recording->store, recording->retention);
	else if (!recording->writer.bulk)
		err = store__roll_up_step(recording->store);
	return err;
}

int recording__append(struct recording *recording, struct record *record)
{
	bool due = writer__add(&recording->writer, record, NULL, record->sample.elapsed);
	int err = due ? commit(recording) : 0;

	return err < 0 ? err : 0;
}

int recording__finish(struct recording *recording)
{
	int more;

	incidents__close_all(&recording->writer.incidents);
	writer__seal(&recording->writer);
	do
		more = commit(recording);
	while (more > 0);
	return more;
}

void recording__free(struct recording *recording)
{
	if (!recording)
		return;
	store__close(recording->store);
	writer__release(&recording->writer);
	free(recording);
}
