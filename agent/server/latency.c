#include "agent/server/latency.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/array.h"
#include "model/base/text.h"

/* A series goes when its place has been silent for this long. */
#define EXPIRY_SECONDS 3600

struct latency_series {
	char place[96]; /* printable, so that names which would be shown alike share a series */
	double seen;
	struct histogram total;
};

static struct latency_series *find_series(struct latencies *latencies, const char *name,
					  const char *place)
{
	struct latency_series *series = latencies->series;
	char label[sizeof(series->place)];

	text_printable(label, sizeof(label), place);
	for (size_t i = 0; i < latencies->count; i++)
		if (!strcmp(series[i].place, label) && !strcmp(series[i].total.name, name))
			return &series[i];
	if (latencies->count == LATENCY_SERIES_MAX ||
	    array_reserve(&latencies->series, &latencies->capacity, latencies->count + 1))
		return NULL;
	series = &latencies->series[latencies->count++];
	*series = (struct latency_series){ .total.name = name };
	text_copy(series->place, sizeof(series->place), label);
	return series;
}

void latencies__add(struct latencies *latencies, const struct sample *sample)
{
	latencies->clock += sample->elapsed;
	for (size_t i = 0; i < sample->histogram_count; i++) {
		const struct histogram *histogram = &sample->histograms[i];
		struct latency_series *series = find_series(
			latencies, histogram->name,
			histogram->place == NO_PLACE ? "" : sample->places[histogram->place].name);

		if (!series) {
			latencies->dropped++;
			continue;
		}
		series->seen = latencies->clock;
		series->total.sum_ns += histogram->sum_ns;
		for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
			series->total.buckets[bucket] += histogram->buckets[bucket];
	}
	for (size_t i = latencies->count; i--;)
		if (latencies->clock - latencies->series[i].seen > EXPIRY_SECONDS)
			latencies->series[i] = latencies->series[--latencies->count];
}

static void write_series(const struct latency_series *series, struct exposition *out)
{
	const char *name = series->total.name;
	uint64_t count = 0;

	for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		char edge[32] = "+Inf";

		if (bucket < HISTOGRAM_BUCKETS - 1)
			snprintf(edge, sizeof(edge), "%.9g", (1ULL << bucket) / 1e6);
		count += series->total.buckets[bucket];
		exposition__part(out, "_bucket",
				 LABELS("histogram", name, "place", series->place, "le", edge),
				 count);
	}
	exposition__part(out, "_sum", LABELS("histogram", name, "place", series->place),
			 series->total.sum_ns / 1e9);
	exposition__part(out, "_count", LABELS("histogram", name, "place", series->place), count);
}

void latencies__write(const struct latencies *latencies, struct exposition *out)
{
	exposition__family(out, "stalldx_latency_seconds", "histogram",
			   "Run-queue waits, and block request times for each device.");
	for (size_t i = 0; i < latencies->count; i++)
		write_series(&latencies->series[i], out);
	exposition__single(
		out, "stalldx_latency_dropped_total", "counter",
		"Histograms of a sample that were left out because of the limit on series.",
		latencies->dropped);
}

void latencies__release(struct latencies *latencies)
{
	free(latencies->series);
	*latencies = (struct latencies){ 0 };
}
