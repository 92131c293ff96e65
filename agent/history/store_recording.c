#include "agent/history/store_recording.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/history/batch.h"
#include "agent/history/incident.h"
#include "agent/history/store/store.h"
#include "model/base/error.h"

struct store_recording {
	struct store *store;
	char *remarks;
	struct chunk_builder builder;
	struct incident incident;
	struct batch batch;
};

bool path_is_store(const char *path)
{
	static const char magic[] = "SQLite format 3";
	char start[sizeof(magic)] = "";
	struct stat status;
	bool is_store;
	FILE *file;

	/* Looking into a pipe would use up its first bytes. */
	if (stat(path, &status))
		return false;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode);
	file = fopen(path, "re");
	if (!file)
		return false;
	is_store = fread(start, sizeof(start), 1, file) && !memcmp(start, magic, sizeof(magic));
	fclose(file);
	return is_store;
}

static int start(struct store_recording *recording, const char *path, const char *label)
{
	if (label) {
		json_t *remarks = json_pack("{so}", "label", json_text(label));

		recording->remarks = json_dumps(remarks, JSON_COMPACT);
		json_decref(remarks);
		if (!recording->remarks)
			return error_no_memory();
	}
	recording->store = store__open(path, STORE_RECORD);
	if (!recording->store)
		return -errno;
	recording->incident.id = store__last_incident(recording->store);
	return recording->incident.id < 0 ? recording->incident.id
					  : store__sign(recording->store, NULL);
}

static void free_recording(struct store_recording *recording)
{
	store__close(recording->store);
	chunk_builder__release(&recording->builder);
	incident__release(&recording->incident);
	batch__release(&recording->batch);
	free(recording->remarks);
	free(recording);
}

struct store_recording *store_recording__open(const char *path, const char *label)
{
	struct store_recording *recording = calloc(1, sizeof(*recording));
	int err = recording ? start(recording, path, label) : error_no_memory();

	if (!err)
		return recording;
	if (recording)
		free_recording(recording);
	errno = -err;
	return NULL;
}

static int commit(struct store_recording *recording)
{
	struct batch *batch = &recording->batch;
	int err = batch__seal(batch, &recording->builder);

	if (recording->incident.open)
		batch__add_incident(batch, incident__to_json(&recording->incident));
	err = err ?: store__write(recording->store, batch);
	if (!err)
		batch__release(batch);
	return err;
}

int store_recording__append(struct store_recording *recording,
			    const struct observation *observation)
{
	struct chunk_builder *builder = &recording->builder;
	int err = chunk_builder__accepts(builder, &observation->sample) ? 0 : commit(recording);

	if (err)
		return err;
	recording->batch.interval = observation->sample.elapsed;
	chunk_builder__add(builder, &(struct moment){ .observation = observation,
						      .remarks = recording->remarks });
	if (incident__ends_at(&recording->incident, observation, NOT_HELD))
		batch__add_incident(&recording->batch, incident__close(&recording->incident));
	incident__add(&recording->incident, observation, NOT_HELD);
	return chunk_builder__is_due(builder, observation->sample.elapsed) ? commit(recording) : 0;
}

int store_recording__close(struct store_recording *recording)
{
	int err;

	if (!recording)
		return 0;
	if (recording->incident.open)
		batch__add_incident(&recording->batch, incident__close(&recording->incident));
	err = commit(recording);
	free_recording(recording);
	return err;
}
