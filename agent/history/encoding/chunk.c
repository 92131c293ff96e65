#include "agent/history/encoding/chunk.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "util/error.h"

/* No more samples join a chunk of this size, and no reader inflates one past the second. */
#define CHUNK_FULL_BYTES (128 << 10)
#define CHUNK_LARGEST_BYTES (16 << 20)
/* zlib's defaults would clear 256 kB for every few kilobytes that it compresses. */
#define WINDOW_BITS 14
#define MEMORY_LEVEL 5
#define COMPRESSION_LEVEL 4

static void put_blob(struct bytes *frames, struct blob blob)
{
	bytes__put_count(frames, blob.size);
	bytes__put(frames, blob.data, blob.size);
}

void frames_put(struct bytes *frames, const struct chunk *chunk)
{
	bytes__put_count(frames, chunk->id);
	bytes__put_double(frames, chunk->first);
	bytes__put_double(frames, chunk->last);
	bytes__put_count(frames, chunk->samples);
	put_blob(frames, chunk->layout);
	put_blob(frames, chunk->values);
	put_blob(frames, chunk->details);
}

static struct blob take_blob(struct cursor *frames)
{
	size_t size = cursor__count_to(frames, frames->left);

	return (struct blob){ cursor__take(frames, size), size };
}

bool frames_take(struct cursor *frames, struct chunk *chunk)
{
	if (!frames->left)
		return false;
	chunk->id = cursor__count(frames);
	chunk->first = cursor__double(frames);
	chunk->last = cursor__double(frames);
	chunk->samples = cursor__count(frames);
	chunk->layout = take_blob(frames);
	chunk->values = take_blob(frames);
	chunk->details = take_blob(frames);
	return !frames->failed;
}

bool chunk_builder__accepts(const struct chunk_builder *builder, const struct sample *sample)
{
	return !builder->samples ||
	       (!sample->gap && sample->time >= builder->last &&
		builder->values.size + builder->details.size < CHUNK_FULL_BYTES);
}

void chunk_builder__add(struct chunk_builder *builder, const struct record *record)
{
	row_write_values(&builder->values, &builder->base, record);
	row_write_details(&builder->details, &record->sample);
	builder->last = builder->base.milliseconds / 1000.0;
	if (!builder->samples++)
		builder->first = builder->last;
}

int chunk_builder__room(const struct chunk_builder *builder, double interval)
{
	/* The margin keeps the timer's jitter from deciding. */
	double seconds =
		CHUNK_SECONDS - 0.1 - (builder->samples ? builder->last - builder->first : 0);

	return fmax(seconds / fmax(interval, INTERVAL_SHORTEST), 0) + !builder->samples;
}

bool chunk_builder__is_due(const struct chunk_builder *builder, double interval)
{
	return !chunk_builder__room(builder, interval);
}

void blob_pack(struct bytes *packed, const struct bytes *raw)
{
	z_stream stream = { .next_in = raw->data, .avail_in = raw->size };

	bytes__put_count(packed, raw->size);
	packed->failed |= raw->failed || deflateInit2(&stream, COMPRESSION_LEVEL, Z_DEFLATED,
						      WINDOW_BITS, MEMORY_LEVEL, 0) != Z_OK;
	if (packed->failed)
		return;
	stream.avail_out = deflateBound(&stream, raw->size);
	stream.next_out = bytes__extend(packed, stream.avail_out);
	if (deflate(&stream, Z_FINISH) == Z_STREAM_END)
		packed->size -= stream.avail_out;
	else
		packed->failed = true;
	deflateEnd(&stream);
}

struct cursor blob_unpack(struct bytes *raw, struct blob packed)
{
	struct cursor in = { packed.data, packed.size, false };
	uLongf size = cursor__count_to(&in, CHUNK_LARGEST_BYTES);

	bytes__clear(raw);
	if (in.failed || !bytes__extend(raw, size) ||
	    uncompress(raw->data, &size, in.at, in.left) != Z_OK)
		return (struct cursor){ .failed = true };
	return (struct cursor){ raw->data, size, false };
}

int chunk_builder__frame(const struct chunk_builder *builder, struct bytes *frames)
{
	struct bytes layout = { 0 }, values = { 0 }, details = { 0 };
	size_t size_before = frames->size;
	bool failed;

	if (!builder->samples)
		return 0;
	layout_write(&layout);
	blob_pack(&values, &builder->values);
	blob_pack(&details, &builder->details);
	frames_put(frames, &(struct chunk){ .first = builder->first,
					    .last = builder->last,
					    .samples = builder->samples,
					    .layout = { layout.data, layout.size },
					    .values = { values.data, values.size },
					    .details = { details.data, details.size } });
	failed = layout.failed || values.failed || details.failed || frames->failed;
	bytes__release(&layout);
	bytes__release(&values);
	bytes__release(&details);
	if (!failed)
		return 0;
	frames->size = size_before;
	frames->failed = false;
	return error_no_memory();
}

void chunk_builder__clear(struct chunk_builder *builder)
{
	bytes__clear(&builder->values);
	bytes__clear(&builder->details);
	memset(&builder->base, 0, sizeof(builder->base));
	builder->samples = 0;
}

void chunk_builder__release(struct chunk_builder *builder)
{
	bytes__release(&builder->values);
	bytes__release(&builder->details);
}

struct chunk_reader {
	struct bytes names; /* what `layout` was read from */
	struct layout layout;
	struct bytes values, details;
	struct trailing trailing;
	struct record record;
};

struct chunk_reader *chunk_reader__new(void)
{
	struct chunk_reader *reader = calloc(1, sizeof(*reader));

	if (!reader)
		error_no_memory();
	return reader;
}

void chunk_reader__free(struct chunk_reader *reader)
{
	if (!reader)
		return;
	bytes__release(&reader->names);
	bytes__release(&reader->values);
	bytes__release(&reader->details);
	record__release(&reader->record);
	free(reader);
}

static bool bind_layout(struct chunk_reader *reader, struct blob names)
{
	struct cursor in = { names.data, names.size, false };

	if (names.size && names.size == reader->names.size &&
	    !memcmp(names.data, reader->names.data, names.size))
		return true;
	bytes__clear(&reader->names);
	layout__read(&reader->layout, &in);
	if (!in.failed)
		bytes__put(&reader->names, names.data, names.size);
	return !in.failed;
}

/* A lost layout is most likely ours. With the wrong one, no chunk decodes to its exact end. */
static bool bind_our_layout(struct chunk_reader *reader, struct cursor values, size_t samples)
{
	struct row_base base = { 0 };
	struct bytes ours = { 0 };

	layout_write(&ours);
	values.failed |= !bind_layout(reader, (struct blob){ ours.data, ours.size });
	bytes__release(&ours);
	for (; samples && !values.failed; samples--)
		row_read_values(&values, &reader->layout, &base, &reader->record);
	return !values.failed && !values.left;
}

int chunk_reader__visit(struct chunk_reader *reader, const struct chunk *chunk, struct span span,
			record_visitor visit, void *context, bool *damaged)
{
	struct cursor values = blob_unpack(&reader->values, chunk->values), details = { 0 };
	struct sample *sample = &reader->record.sample;
	bool detailed = span.details && chunk->details.size;
	struct row_base base = { 0 };
	int result = 0;

	values.failed |= !bind_layout(reader, chunk->layout) &&
			 !bind_our_layout(reader, values, chunk->samples);
	if (detailed)
		details = blob_unpack(&reader->details, chunk->details);
	while (!result && values.left && !values.failed) {
		row_read_values(&values, &reader->layout, &base, &reader->record);
		if (detailed && !details.failed)
			row_read_details(&details, &reader->layout, sample);
		if (!span.coarse)
			trailing__extend(&reader->trailing, sample->features);
		if (!values.failed && sample->time >= span.since && sample->time <= span.until)
			result = visit(context, &reader->record);
	}
	*damaged = values.failed || details.failed;
	return result;
}
