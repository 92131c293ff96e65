#include "agent/daemon/tasks/archive.h"

#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

#include "agent/daemon/log.h"
#include "agent/daemon/tasks/errand.h"
#include "agent/daemon/tasks/keeper.h"
#include "agent/daemon/worker.h"
#include "agent/server/server.h"
#include "model/base/duration.h"
#include "model/base/error.h"
#include "model/base/text.h"

/* What waits in memory while the disk fails: about an hour at one sample a second. */
#define PENDING_BYTES (2 << 20)
#define PENDING_INCIDENTS 100
#define RETRY_SECONDS 3
/* A write that takes this long is reported, and the start and the end wait no longer. */
#define PATIENCE_SECONDS 3

/* While it is with the worker, the loop only reads its batch. */
struct write {
	struct job job;
	struct archive *archive;
	struct batch batch;
	struct retention retention;
	bool suspect, last;
	int err;
	char failure[ERROR_MESSAGE_MAX];
};

struct archive {
	struct worker *writer, *reader;
	struct event *retry;
	struct keeper keeper; /* the writer's, but for its paths */
	struct write write;
	bool writing, suspect, closing;
	double writing_since;
	struct retention retention;
	struct chunk_builder builder;
	struct batch waiting;

	int err; /* these are as of the last write that finished */
	char failure[ERROR_MESSAGE_MAX], set_aside[PATH_MAX];
	uint64_t file_bytes;
	long last_incident;
	size_t lost_samples;
};

static void run_write(struct job *job)
{
	struct write *write = (struct write *)job;
	struct keeper *keeper = &write->archive->keeper;

	write->err = keeper__write(keeper, &write->batch, write->retention, write->suspect);
	if (write->err)
		text_copy(write->failure, sizeof(write->failure), error_message());
	if (write->last)
		keeper__close(keeper);
}

static void start_write(struct archive *archive)
{
	struct write *write = &archive->write;

	archive->lost_samples += batch__trim(&archive->waiting, PENDING_BYTES, PENDING_INCIDENTS);
	if (archive->writing)
		return;
	batch__absorb(&write->batch, &archive->waiting);
	archive->lost_samples += batch__trim(&write->batch, PENDING_BYTES, PENDING_INCIDENTS);
	write->retention = archive->retention;
	write->suspect = archive->suspect;
	write->last = archive->closing;
	archive->suspect = false;
	archive->writing_since = clock_seconds(CLOCK_MONOTONIC);
	archive->writing = !worker__submit(archive->writer, &write->job);
}

static void finish_write(struct job *job)
{
	struct write *write = (struct write *)job;
	struct archive *archive = write->archive;

	if (write->err && !archive->err && write->err != -ENEWER)
		log_warning("history is not being written: %s", write->failure);
	if (!write->err && archive->err)
		log_info("history is being written again");
	archive->writing = false;
	archive->err = write->err;
	text_copy(archive->failure, sizeof(archive->failure), write->failure);
	text_copy(archive->set_aside, sizeof(archive->set_aside), archive->keeper.set_aside);
	archive->file_bytes = archive->keeper.file_bytes;
	archive->last_incident = archive->keeper.last_incident;
	if (write->err) {
		event_add(archive->retry, &(struct timeval){ .tv_sec = RETRY_SECONDS });
		return;
	}
	batch__release(&write->batch);
	if (!batch__is_empty(&archive->waiting))
		start_write(archive);
}

static void retry(int fd, short what, void *archive)
{
	(void)fd, (void)what;
	start_write(archive);
}

static int start(struct archive *archive, struct event_base *events)
{
	archive->write =
		(struct write){ .job = { run_write, finish_write, NULL }, .archive = archive };
	archive->writer = worker__new(events, "history", 0);
	archive->reader = worker__new(events, "queries", 0);
	archive->retry = evtimer_new(events, retry, archive);
	if (!archive->writer || !archive->reader || !archive->retry)
		return error_no_memory();
	start_write(archive);
	worker__drain(archive->writer, PATIENCE_SECONDS);
	return archive->err == -ENEWER ? error_set(ENEWER, "%s", archive->failure) : 0;
}

static void free_archive(struct archive *archive)
{
	bool idle = worker__drain(archive->reader, 1) && worker__drain(archive->writer, 0);

	worker__free(archive->reader);
	worker__free(archive->writer);
	if (archive->retry)
		event_free(archive->retry);
	if (!idle)
		return;
	chunk_builder__release(&archive->builder);
	batch__release(&archive->waiting);
	batch__release(&archive->write.batch);
	free(archive);
}

struct archive *archive__open(struct event_base *events, const char *directory, const char *socket,
			      struct retention retention)
{
	struct archive *archive = calloc(1, sizeof(*archive));
	struct keeper *keeper;

	if (!archive) {
		error_no_memory();
		return NULL;
	}
	keeper = &archive->keeper;
	text_copy(keeper->directory, sizeof(keeper->directory), directory);
	snprintf(keeper->path, sizeof(keeper->path), "%s/" STORE_NAME, keeper->directory);
	if (!realpath(socket, keeper->socket))
		text_copy(keeper->socket, sizeof(keeper->socket), socket);
	archive->retention = retention;
	if (!start(archive, events))
		return archive;
	free_archive(archive);
	return NULL;
}

void archive__close(struct archive *archive)
{
	if (!archive)
		return;
	worker__drain(archive->reader, 1);
	if (worker__drain(archive->writer, PATIENCE_SECONDS)) {
		archive->closing = true;
		archive__flush(archive);
		worker__drain(archive->writer, 3 * PATIENCE_SECONDS);
	}
	if (archive__health(archive).pending_samples)
		log_warning("the last %zu samples could not be written",
			    archive__health(archive).pending_samples);
	free_archive(archive);
}

void archive__set_retention(struct archive *archive, struct retention retention)
{
	archive->retention = retention;
}

struct archive_health archive__health(struct archive *archive)
{
	double waited = clock_seconds(CLOCK_MONOTONIC) - archive->writing_since;
	bool stalled = archive->writing && waited > PATIENCE_SECONDS;

	if (stalled)
		snprintf(archive->failure, sizeof(archive->failure),
			 "a write has been blocked for %.0f s: the disk is frozen or stalled",
			 waited);
	return (struct archive_health){
		.path = archive->keeper.path,
		.failure = stalled || archive->err ? archive->failure : NULL,
		.set_aside = archive->set_aside[0] ? archive->set_aside : NULL,
		.file_bytes = archive->file_bytes,
		.pending_samples = archive->builder.samples + batch__samples(&archive->waiting) +
				   batch__samples(&archive->write.batch),
		.lost_samples = archive->lost_samples,
	};
}

long archive__last_incident(const struct archive *archive)
{
	return archive->last_incident;
}

void archive__flush(struct archive *archive)
{
	size_t samples = archive->builder.samples;

	if (batch__seal(&archive->waiting, &archive->builder))
		archive->lost_samples += samples;
	start_write(archive);
}

bool archive__add(struct archive *archive, const struct moment *moment, double interval)
{
	if (!chunk_builder__accepts(&archive->builder, &moment->observation->sample))
		archive__flush(archive);
	chunk_builder__add(&archive->builder, moment);
	return chunk_builder__is_due(&archive->builder, interval);
}

int archive__room(const struct archive *archive, double interval)
{
	return chunk_builder__room(&archive->builder, interval);
}

void archive__add_incident(struct archive *archive, json_t *record)
{
	batch__add_incident(&archive->waiting, record);
}

int archive__pending_frames(const struct archive *archive, struct bytes *frames)
{
	bytes__put(frames, archive->write.batch.frames.data, archive->write.batch.frames.size);
	bytes__put(frames, archive->waiting.frames.data, archive->waiting.frames.size);
	return frames->failed ? error_no_memory() : chunk_builder__frame(&archive->builder, frames);
}

json_t *archive__pending_incidents(const struct archive *archive)
{
	json_t *records = json_array();

	json_array_extend(records, archive->write.batch.incidents);
	json_array_extend(records, archive->waiting.incidents);
	return records;
}

void archive__read(struct archive *archive, struct evhttp_request *request, store_reader read,
		   const json_t *parameters)
{
	errand__send(&(struct errand){ .request = request,
				       .keeper = &archive->keeper,
				       .met_damage = &archive->suspect,
				       .read = read,
				       .query = store_query_from_json(parameters) },
		     archive->reader);
}

/* It queues behind the write that brings its incident. */
void archive__annotate(struct archive *archive, struct evhttp_request *request, json_t *parameters)
{
	const char *failure = archive__health(archive).failure;

	if (failure) {
		error_set(EIO, "the history cannot be changed now: %s", failure);
		reply_error(request, HTTP_SERVUNAVAIL);
		return;
	}
	errand__send(&(struct errand){ .request = request,
				       .keeper = &archive->keeper,
				       .met_damage = &archive->suspect,
				       .annotation = json_incref(parameters) },
		     archive->writer);
}
