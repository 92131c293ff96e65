/* The history as the event loop sees it: what is in memory, and workers for the disk. */
#pragma once

#include "agent/history/store/store.h"

struct archive;
struct event_base;
struct evhttp_request;
struct hook;

struct archive_health {
	const char *path;
	const char *failure;   /* NULL while writing works */
	const char *set_aside; /* the last damaged store, or NULL */
	const char *lost;      /* what could not be read of that, or NULL */
	struct retention limits;
	uint64_t file_bytes;
	size_t pending_samples, lost_samples;
};

/*
 * Waits a few seconds at most for the store. Of its failures, only a newer format is one here.
 * The hook's events are kept in the store until it has had them.
 */
struct archive *archive__open(struct event_base *events, const char *directory, const char *socket,
			      struct retention retention, struct hook *hook);

/* Writes what is left, if the disk allows, and gives the hook its time limit to catch up. */
void archive__close(struct archive *archive);

void archive__set_retention(struct archive *archive, struct retention retention);
struct archive_health archive__health(struct archive *archive);
long archive__last_incident(const struct archive *archive);

/* True if it is time to flush. */
bool archive__add(struct archive *archive, const struct moment *moment, double interval);

/* How many more samples will make it so. */
int archive__room(const struct archive *archive, double interval);

/* Takes the record over. */
void archive__add_incident(struct archive *archive, json_t *record);

/* The same, with an event for the hook, which is a string. */
void archive__announce(struct archive *archive, json_t *record, json_t *event);

/* Start writing all that was added. */
void archive__flush(struct archive *archive);

/* What may not be in the store yet. */
int archive__pending_frames(const struct archive *archive, struct bytes *frames);
json_t *archive__pending_incidents(const struct archive *archive);

/* These reply to the request once a worker has been to the disk. */
void archive__read(struct archive *archive, struct evhttp_request *request, store_reader read,
		   const json_t *parameters);
void archive__annotate(struct archive *archive, struct evhttp_request *request, json_t *parameters);
