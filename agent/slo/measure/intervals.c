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
	int waiting = ceil(1.5 * objective->delay / objective->interval);
	int amendable = objective__hears_late(objective) ? INTERVALS_AMENDABLE : 0;

	*queue = (struct interval_queue){ .objective = objective,
					  .amendable = amendable,
					  .capacity = amendable + waiting + 2 };
	queue->ring = calloc(queue->capacity, sizeof(*queue->ring));
	return queue->ring ? 0 : error_no_memory();
}

void interval_queue__release(struct interval_queue *queue)
{
	free(queue->ring);
}

/* Those that have been judged are below 0. */
static struct interval *interval_at(const struct interval_queue *queue, int index)
{
	return &queue->ring[(queue->first + queue->capacity + index) % queue->capacity];
}

static void count_in(struct interval_queue *queue, int index, const struct request *request)
{
	struct interval *interval = interval_at(queue, index);

	responses__add(&interval->responses, request, queue->objective->limits.threshold_ms);
	interval->amended |= index < 0;
}

static void count_wait(struct interval_queue *queue, int before, const struct request *request)
{
	double overdue_from =
		request->time - (request->ms - queue->objective->limits.threshold_ms) / 1000;
	struct request pending = *request;

	pending.answer = ANSWER_PENDING;
	for (int index = before - 1;
	     index >= -queue->judged && interval_at(queue, index)->end > overdue_from; index--)
		if (interval_at(queue, index)->end < request->time)
			count_in(queue, index, &pending);
}

void interval_queue__add_request(struct interval_queue *queue, const struct request *request)
{
	double slack = fmax(queue->objective->interval, STAMP_SLACK);
	int index = 0;

	if (request->time < interval_at(queue, 0)->start - slack) {
		queue->late++;
		index = -queue->judged;
		if (request->time < interval_at(queue, index)->start)
			return;
	}
	while (index < queue->ended && !(request->time <= interval_at(queue, index)->end))
		index++;
	count_in(queue, index, request);
	if (queue->amendable && request->ms > queue->objective->limits.threshold_ms)
		count_wait(queue, index, request);
}

void interval_queue__add_sample(struct interval_queue *queue, const struct record *record)
{
	const struct sample *sample = &record->sample;
	struct interval *current = interval_at(queue, queue->ended), *next;

	for (int i = 0; i < queue->ended; i++)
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
	if (queue->amendable)
		current->overdue = lull__find_overdue(&queue->lull, queue->objective, sample);
	next = interval_at(queue, ++queue->ended);
	memset(next, 0, sizeof(*next));
	next->start = sample->time;
}

struct interval *interval_queue__take(struct interval_queue *queue)
{
	struct interval *oldest = interval_at(queue, 0);
	bool full = queue->amendable + queue->ended + 1 == queue->capacity;

	if (!queue->ended || (oldest->waited < queue->objective->delay && !full))
		return NULL;
	queue->first = (queue->first + 1) % queue->capacity;
	queue->ended--;
	queue->judged += queue->judged < queue->amendable;
	if (queue->amendable)
		lull__settle(&queue->lull, queue->objective, oldest);
	return oldest;
}

struct interval *interval_queue__take_amended(struct interval_queue *queue)
{
	for (int index = -queue->judged; index < 0; index++) {
		struct interval *interval = interval_at(queue, index);

		if (interval->amended) {
			interval->amended = false;
			return interval;
		}
	}
	return NULL;
}
