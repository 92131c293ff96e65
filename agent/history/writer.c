#include "agent/history/writer.h"

static void take_event(void *context, enum incident_event event, json_t *incident)
{
	struct writer *writer = context;

	batch__add_incident(&writer->waiting, incident);
	writer->eventful = true;
	if (writer->listen)
		writer->listen(writer->context, event, incident);
}

void writer__init(struct writer *writer)
{
	*writer = (struct writer){ .incidents = { .notify = take_event, .context = writer } };
}

void writer__release(struct writer *writer)
{
	writer->listen = NULL;
	incidents__close_all(&writer->incidents);
	meter__release(&writer->meter);
	chunk_builder__release(&writer->builder);
	batch__release(&writer->waiting);
}

static int copy_open(const struct writer *writer, struct batch *batch)
{
	json_t *open = incidents__to_json(&writer->incidents);

	for (size_t i = 0; i < json_array_size(open); i++)
		batch__add_incident(batch, json_array_get(open, i));
	json_decref(open);
	return chunk_builder__frame(&writer->builder, &batch->frames);
}

void writer__seal(struct writer *writer)
{
	if (copy_open(writer, &writer->waiting))
		writer->lost_samples += writer->builder.samples;
	chunk_builder__clear(&writer->builder);
}

bool writer__add(struct writer *writer, struct record *record, json_t *violations, double interval)
{
	meter__add(&writer->meter, record);
	if (!chunk_builder__accepts(&writer->builder, &record->sample))
		writer__seal(writer);
	chunk_builder__add(&writer->builder, record);
	writer->waiting.interval = interval;
	writer->eventful = false;
	incidents__add(&writer->incidents, record, violations);
	if (!writer->bulk &&
	    (writer->eventful || chunk_builder__is_due(&writer->builder, interval)))
		writer__seal(writer);
	return !batch__is_empty(&writer->waiting);
}

int writer__copy_unwritten(const struct writer *writer, struct batch *unwritten)
{
	batch__copy_history(unwritten, &writer->waiting);
	return copy_open(writer, unwritten);
}
