#include "agent/daemon/tasks/archive.h"

#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

#include "agent/daemon/log.h"
#include "agent/daemon/tasks/errand.h"
#include "agent/daemon/tasks/hook.h"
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
/* Between two spells of pruning, so that it leaves the disk and the CPU to others. */
#define PRUNING_REST_MICROSECONDS 50000
/* An event goes to the hook once it is stored, or after this long. */
#define ANNOUNCING_SECONDS 1
#define EVENTS_PER_READ 32
/* A write that takes this long is reported, and the start and the end wait no longer. */
#define PATIENCE_SECONDS 3

/* While it is with the worker, the loop only reads its batch. */
struct write {
	struct job job;
	struct archive *archive;
	struct batch batch;
	struct retention retention;
	bool last, wants_events;
	struct store_state state;
	json_t *events; /* that were read */
	int err;
	char failure[ERROR_MESSAGE_MAX];
};

struct archive {
	struct worker *writer, *reader;
	struct event *retry, *announcing;
	struct hook *hook;
	struct keeper keeper; /* the writer's, but for its paths */
	struct write write;
	bool writing, closing;
	double writing_since;
	struct retention retention;
	struct chunk_builder builder;
	double interval;
	struct batch waiting;
	bool events_on_disk; /* some may be there that the hook does not hold */
	bool overflowed;     /* the hook refused one, so later ones must wait their turn too */

	int err; /* these are as of the last write that finished */
	char failure[ERROR_MESSAGE_MAX];
	struct store_state state;
	size_t lost_samples;
};

static void run_write(struct job *job)
{
	struct write *write = (struct write *)job;
	struct keeper *keeper = &write->archive->keeper;

	write->err = keeper__write(keeper, &write->batch, write->retention);
	if (write->err)
		text_copy(write->failure, sizeof(write->failure), error_message());
	else if (write->wants_events)
		write->events = keeper__read_events(keeper, EVENTS_PER_READ);
	write->state = keeper->state;
	if (write->last)
		keeper__finish(keeper);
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
	write->last = archive->closing;
	write->wants_events =
		archive->events_on_disk && archive->hook->command && !hook__backlog(archive->hook);
	archive->writing_since = clock_seconds(CLOCK_MONOTONIC);
	archive->writing = !worker__submit(archive->writer, &write->job);
}

static void take_events(struct archive *archive, json_t *events)
{
	if (events && !json_array_size(events) && !json_array_size(archive->waiting.events))
		archive->events_on_disk = archive->overflowed = false;
	if (json_array_size(events) == EVENTS_PER_READ)
		archive->overflowed = true;
	hook__put_first(archive->hook, events);
	json_decref(events);
	if (!json_array_size(archive->waiting.events))
		hook__resume(archive->hook);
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
	archive->state = write->state;
	take_events(archive, write->events);
	write->events = NULL;
	if (write->err) {
		event_add(archive->retry, &(struct timeval){ .tv_sec = RETRY_SECONDS });
		return;
	}
	batch__release(&write->batch);
	if (!batch__is_empty(&archive->waiting))
		start_write(archive);
	else if (archive->state.pruning)
		event_add(archive->retry,
			  &(struct timeval){ .tv_usec = PRUNING_REST_MICROSECONDS });
}

static void retry(int fd, short what, void *archive)
{
	(void)fd, (void)what;
	start_write(archive);
}

static void resume_hook(int fd, short what, void *hook)
{
	(void)fd, (void)what;
	hook__resume(hook);
}

static void note_delivery(void *context, json_t *event)
{
	struct archive *archive = context;

	batch__add_delivery(&archive->waiting, event);
	start_write(archive);
}

static int start(struct archive *archive, struct event_base *events)
{
	archive->write =
		(struct write){ .job = { run_write, finish_write, NULL }, .archive = archive };
	archive->writer = worker__new(events, "history", 0);
	archive->reader = worker__new(events, "queries", 0);
	archive->retry = evtimer_new(events, retry, archive);
	archive->announcing = evtimer_new(events, resume_hook, archive->hook);
	if (!archive->writer || !archive->reader || !archive->retry || !archive->announcing)
		return error_no_memory();
	archive->hook->delivered = note_delivery;
	archive->hook->context = archive;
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
	if (archive->announcing)
		event_free(archive->announcing);
	archive->hook->delivered = NULL;
	if (!idle)
		return;
	chunk_builder__release(&archive->builder);
	batch__release(&archive->waiting);
	batch__release(&archive->write.batch);
	free(archive);
}

struct archive *archive__open(struct event_base *events, const char *directory, const char *socket,
			      struct retention retention, struct hook *hook)
{
	struct archive *archive = calloc(1, sizeof(*archive));

	if (!archive) {
		error_no_memory();
		return NULL;
	}
	keeper__init(&archive->keeper, directory, socket);
	archive->hook = hook;
	archive->events_on_disk = true;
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
	archive__flush(archive);
	worker__drain(archive->writer, ANNOUNCING_SECONDS);
	hook__drain(archive->hook);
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
	const struct store_state *state = &archive->state;
	struct retention stated = archive->retention;

	if (stalled)
		snprintf(archive->failure, sizeof(archive->failure),
			 "a write has been blocked for %.0f s: the disk is frozen or stalled",
			 waited);
	return (struct archive_health){
		.path = archive->keeper.path,
		.failure = stalled || archive->err ? archive->failure : NULL,
		.set_aside = state->set_aside[0] ? state->set_aside : NULL,
		.lost = state->set_aside[0] ? state->loss.text : NULL,
		.limits = { stated.seconds ?: state->limits.seconds ?: RETENTION_DEFAULT.seconds,
			    stated.bytes ?: state->limits.bytes ?: RETENTION_DEFAULT.bytes },
		.file_bytes = state->file_bytes,
		.pending_samples = archive->builder.samples + batch__samples(&archive->waiting) +
				   batch__samples(&archive->write.batch),
		.lost_samples = archive->lost_samples,
	};
}

long archive__last_incident(const struct archive *archive)
{
	return archive->keeper.last_incident;
}

void archive__flush(struct archive *archive)
{
	size_t samples = archive->builder.samples;

	archive->waiting.interval = archive->interval;
	if (batch__seal(&archive->waiting, &archive->builder))
		archive->lost_samples += samples;
	start_write(archive);
}

bool archive__add(struct archive *archive, const struct moment *moment, double interval)
{
	if (!chunk_builder__accepts(&archive->builder, &moment->observation->sample))
		archive__flush(archive);
	chunk_builder__add(&archive->builder, moment);
	archive->interval = interval;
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

void archive__announce(struct archive *archive, json_t *record, json_t *event)
{
	archive__add_incident(archive, record);
	archive->waiting.announced = true;
	batch__add_event(&archive->waiting, event);
	if (archive->overflowed || !hook__queue(archive->hook, event))
		archive->overflowed = archive->events_on_disk = true;
	if (!evtimer_pending(archive->announcing, NULL))
		event_add(archive->announcing, &(struct timeval){ .tv_sec = ANNOUNCING_SECONDS });
	json_decref(event);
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
				       .writer = archive->writer,
				       .mended = archive->retry,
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
				       .writer = archive->writer,
				       .mended = archive->retry,
				       .annotation = json_incref(parameters) },
		     archive->writer);
}
