/* A few seconds of consecutive samples, compressed together: the unit that is stored and sent. */
#pragma once

#include "agent/history/encoding/row.h"

/* A chunk is written once its oldest sample is this old, which bounds what a crash loses. */
#define CHUNK_SECONDS 8.0

struct blob {
	const void *data;
	size_t size;
};

/* The size when inflated, then a zlib stream. The cursor reads `raw`. */
void blob_pack(struct bytes *packed, const struct bytes *raw);
struct cursor blob_unpack(struct bytes *raw, struct blob packed);

/* It owns none of its blobs. */
struct chunk {
	int64_t id;	    /* its number in a store; 0 before it is stored */
	double first, last; /* the times of its first and last sample */
	size_t samples;
	struct blob layout, values, details; /* the details may be empty */
};

/* Frames are chunks one after another, as they wait in memory and cross the socket. */
void frames_put(struct bytes *frames, const struct chunk *chunk);

/* False at the end, and at damage, which sets `frames->failed`. */
bool frames_take(struct cursor *frames, struct chunk *chunk);

/* All zero is empty. */
struct chunk_builder {
	struct bytes values, details;
	struct row_base base;
	double first, last;
	size_t samples;
};

/* Whether this sample may join: the times within a chunk rise, and its size is limited. */
bool chunk_builder__accepts(const struct chunk_builder *builder, const struct sample *sample);
void chunk_builder__add(struct chunk_builder *builder, const struct record *record);

/* How many more samples it takes before it is due. */
int chunk_builder__room(const struct chunk_builder *builder, double interval);

/* Whether waiting `interval` for another sample would keep the oldest unwritten for too long. */
bool chunk_builder__is_due(const struct chunk_builder *builder, double interval);

/* Append what was added, if anything, to `frames` as one chunk. On failure they are unchanged. */
int chunk_builder__frame(const struct chunk_builder *builder, struct bytes *frames);
void chunk_builder__clear(struct chunk_builder *builder);
void chunk_builder__release(struct chunk_builder *builder);

struct chunk_reader;

struct chunk_reader *chunk_reader__new(void);
void chunk_reader__free(struct chunk_reader *reader);

/*
 * Visit the chunk's samples within the span; trailing features carry on from the chunk before.
 * Sets `damaged` if the chunk cannot be decoded to its end, which is no error.
 */
int chunk_reader__visit(struct chunk_reader *reader, const struct chunk *chunk, struct span span,
			record_visitor visit, void *context, bool *damaged);
