/* Turns records into batches for a store: chunks, and the incidents that they make up. */
#pragma once

#include "agent/core/incidents/incidents.h"
#include "agent/history/batch.h"
#include "agent/history/usage/meter.h"

struct writer {
	struct meter meter;
	struct chunk_builder builder;
	struct incidents incidents;
	struct batch waiting;
	bool bulk;     /* nothing is lost in a crash, so chunks may grow until they are full */
	bool eventful; /* the last record was news for an incident */
	size_t lost_samples;
	/* Optional: hears of each event once its incident waits. */
	void (*listen)(void *context, enum incident_event event, json_t *incident);
	void *context;
};

/* It must stay where it is. */
void writer__init(struct writer *writer);
void writer__release(struct writer *writer);

/*
 * True if `waiting` should be written now. The record may gain a remark. `violations` is for
 * incidents__add().
 */
bool writer__add(struct writer *writer, struct record *record, json_t *violations, double interval);

/* Move all that was added to `waiting`, with the open incidents as they stand. */
void writer__seal(struct writer *writer);

/* Add a copy of all that is not written to `unwritten`. */
int writer__copy_unwritten(const struct writer *writer, struct batch *unwritten);
