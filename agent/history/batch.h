/* Samples, incident records and hook events that wait to be written. */
#pragma once

#include "agent/history/encoding/chunk.h"

/* All zero is empty. */
struct batch {
	struct bytes frames;
	double interval;   /* between the samples */
	json_t *incidents; /* these three are arrays, or NULL */
	json_t *events,
		*delivered; /* the hook's inputs, as strings: new ones, and those it has had */
	bool announced;	    /* whether a hook hears of the incidents */
};

/* Move the builder's samples into the batch. */
int batch__seal(struct batch *batch, struct chunk_builder *builder);

/* Takes the record over. It replaces an earlier one of the same incident. */
void batch__add_incident(struct batch *batch, json_t *record);

/* These two keep a reference to the event. */
void batch__add_event(struct batch *batch, json_t *event);
void batch__add_delivery(struct batch *batch, json_t *event);

/* Put what `newer` holds after what `batch` holds, and empty it. */
void batch__absorb(struct batch *batch, struct batch *newer);

/* Drop the oldest of what is beyond the limits. Returns how many samples went. */
size_t batch__trim(struct batch *batch, size_t frame_bytes, size_t incidents);

bool batch__is_empty(const struct batch *batch);
size_t batch__samples(const struct batch *batch);
void batch__release(struct batch *batch);
