#include "agent/slo/measure/intervals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

/* Logs stamp whole seconds, and Apache stamps the start of a request. */
#define STAMP_SLACK 2.0

int interval_queue__init(struct interval_queue *queue, const struct objective *objective)
{
	/* An interval ends at the nearest sample, so it can be as short as two thirds. */
	size_t waiting = ceil(1.5 * objective->delay / objective->interval);

	*queue = (struct interval_queue){ .objective = objective, .capacity = waiting + 2 };
	queue->ring = calloc(queue->capacity, sizeof(*queue->ring));
	return queue->ring ? 0 : error_no_memory();
}

void interval_queue__release(struct interval_queue *queue)
{
	free(queue->ring);
}

static struct interval *interval_at(const struct interval_queue *queue, size_t index)
{
	return &queue->ring[(queue->first + index) % queue->capacity];
}

void interval_queue__add_request(struct interval_queue *queue, const struct request *request)
{
	double slack = fmax(queue->objective->interval, STAMP_SLACK);
	size_t index = 0;

	if (request->time < interval_at(queue, 0)->start - slack) {
		queue->late++;
		return;
	}
	while (index < queue->ended && !(request->time <= interval_at(queue, index)->end))
		index++;
	responses__add(&interval_at(queue, index)->responses, request,
		       queue->objective->threshold_ms);
}

void interval_queue__add_sample(struct interval_queue *queue, const struct record *record)
{
	const struct sample *sample = &record->sample;
	struct interval *current = interval_at(queue, queue->ended), *next;

	for (size_t i = 0; i < queue->ended; i++)
		interval_at(queue, i)->waited += sample->elapsed;
	current->elapsed += sample->elapsed;
	current->end = sample->time;
	current->start = current->end - current->elapsed;
	current->gap |= sample->gap;
	current->samples++;
	moments__add(&current->moments, sample->features);
	for (size_t i = 0; i < record->verdict.finding_count; i++)
		if (record->verdict.findings[i].fault >= 0 &&
		    verdict__is_first(&record->verdict, i))
			current->faulty[record->verdict.findings[i].fault]++;
	if (current->elapsed + sample->elapsed / 2 < queue->objective->interval)
		return;
	next = interval_at(queue, ++queue->ended);
	memset(next, 0, sizeof(*next));
	next->start = sample->time;
}

const struct interval *interval_queue__take(struct interval_queue *queue)
{
	const struct interval *oldest = interval_at(queue, 0);
	bool full = queue->ended + 1 == queue->capacity;

	if (!queue->ended || (oldest->waited < queue->objective->delay && !full))
		return NULL;
	queue->first = (queue->first + 1) % queue->capacity;
	queue->ended--;
	return oldest;
}
