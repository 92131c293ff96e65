#include "tools/cli/view/latency_set.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/array.h"
#include "model/base/error.h"
#include "model/base/text.h"

struct latency *latency_set__find(const struct latency_set *latencies, const char *name,
				  const char *place)
{
	for (size_t i = 0; i < latencies->count; i++) {
		struct latency *latency = &latencies->items[i];

		if (!strcmp(latency->place, place) &&
		    !strncmp(latency->name, name, sizeof(latency->name) - 1))
			return latency;
	}
	return NULL;
}

int latency_set__add(struct latency_set *latencies, const struct sample *sample)
{
	for (size_t i = 0; i < sample->histogram_count; i++) {
		const struct histogram *added = &sample->histograms[i];
		const char *place =
			added->place == NO_PLACE ? "" : sample->places[added->place].name;
		struct latency *latency = latency_set__find(latencies, added->name, place);

		if (!latency) {
			if (array_reserve(&latencies->items, &latencies->capacity,
					  latencies->count + 1))
				return error_no_memory();
			latency = &latencies->items[latencies->count++];
			text_copy(latency->name, sizeof(latency->name), added->name);
			text_copy(latency->place, sizeof(latency->place), place);
		}
		latency->sum_ns += added->sum_ns;
		for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
			latency->buckets[bucket] += added->buckets[bucket];
			latency->count += added->buckets[bucket];
		}
	}
	return 0;
}

void latency_set__release(struct latency_set *latencies)
{
	free(latencies->items);
	*latencies = (struct latency_set){ 0 };
}

static int compare(const void *left, const void *right)
{
	const struct latency *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : (a->sum_ns < b->sum_ns) - (a->sum_ns > b->sum_ns);
}

void latency_set__sort(struct latency_set *latencies)
{
	if (latencies->count)
		qsort(latencies->items, latencies->count, sizeof(*latencies->items), compare);
}

void latency__extend_range(const struct latency *latency, int *first, int *last)
{
	for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		if (latency->buckets[bucket] && bucket < *first)
			*first = bucket;
		if (latency->buckets[bucket] && bucket > *last)
			*last = bucket;
	}
}

double latency_edge(int bucket)
{
	return bucket == HISTOGRAM_BUCKETS - 1 ? INFINITY : ldexp(0.001, bucket);
}

char *latency_words(char *out, size_t size, double milliseconds)
{
	return milliseconds < 0.9995 ? unit_format(out, size, milliseconds * 1000, "us")
				     : unit_format(out, size, milliseconds, "ms");
}
