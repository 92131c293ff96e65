#include "agent/history/summary/histogram_set.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

#define HISTOGRAMS_MAX 2048

struct histogram_sum *histogram_set__find(const struct histogram_set *set, const char *name,
					  const char *place)
{
	for (size_t i = 0; i < set->count; i++) {
		struct histogram_sum *sum = &set->items[i];

		if (!strcmp(sum->place, place) && !strncmp(sum->name, name, sizeof(sum->name) - 1))
			return sum;
	}
	return NULL;
}

int histogram_set__add_one(struct histogram_set *set, const struct histogram *added,
			   const char *place)
{
	struct histogram_sum *sum = histogram_set__find(set, added->name, place);

	if (!sum && set->count == HISTOGRAMS_MAX)
		return 0;
	if (!sum) {
		if (array_reserve(&set->items, &set->capacity, set->count + 1))
			return error_no_memory();
		sum = &set->items[set->count++];
		text_copy(sum->name, sizeof(sum->name), added->name);
		text_copy(sum->place, sizeof(sum->place), place);
	}
	sum->sum_ns += added->sum_ns;
	for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		sum->buckets[bucket] += added->buckets[bucket];
		sum->count += added->buckets[bucket];
	}
	return 0;
}

int histogram_set__add(struct histogram_set *set, const struct sample *sample)
{
	int err = 0;

	for (size_t i = 0; !err && i < sample->histogram_count; i++) {
		const struct histogram *added = &sample->histograms[i];

		err = histogram_set__add_one(
			set, added,
			added->place == NO_PLACE ? "" : sample->places[added->place].name);
	}
	return err;
}

void histogram_set__release(struct histogram_set *set)
{
	free(set->items);
	*set = (struct histogram_set){ 0 };
}

static int compare(const void *left, const void *right)
{
	const struct histogram_sum *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : (a->sum_ns < b->sum_ns) - (a->sum_ns > b->sum_ns);
}

void histogram_set__sort(struct histogram_set *set)
{
	if (set->count)
		qsort(set->items, set->count, sizeof(*set->items), compare);
}

void histogram_sum__extend_range(const struct histogram_sum *sum, int *first, int *last)
{
	for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		if (sum->buckets[bucket] && bucket < *first)
			*first = bucket;
		if (sum->buckets[bucket] && bucket > *last)
			*last = bucket;
	}
}
