#include "agent/history/usage/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"

static int by_weight(const void *left, const void *right)
{
	double a = usage__weight(&(*(const struct series *const *)left)->total.usage);
	double b = usage__weight(&(*(const struct series *const *)right)->total.usage);

	return (a < b) - (a > b);
}

void series_set__sort(struct series_set *set)
{
	qsort(set->of, set->count, sizeof(*set->of), by_weight);
}

/* With no room, the lightest gives way. */
static struct series *find_series(struct series_set *set, const char *name)
{
	struct series *series;

	for (size_t i = 0; i < set->count; i++)
		if (!strcmp(set->of[i]->total.name, name))
			return set->of[i];
	if (set->count == SERIES_MAX) {
		series_set__sort(set);
		free(set->of[--set->count]);
	}
	series = calloc(1, sizeof(*series) + set->slice_count * sizeof(*series->slices));
	if (!series)
		return NULL;
	text_copy(series->total.name, sizeof(series->total.name), name);
	return set->of[set->count++] = series;
}

/* The part of the stretch from `from` to `to`, in slices, that lies in one. The ends reach out. */
static double part_in(const struct series_set *set, size_t slice, double from, double to)
{
	double low = slice ? fmax(from, slice) : from;
	double high = slice + 1 < set->slice_count ? fmin(to, slice + 1) : to;

	return (high - low) / (to - from);
}

int series_set__add(struct series_set *set, const json_t *usages, double end)
{
	double seconds = json_number_at(usages, "seconds");
	double scale = set->slice_count / (set->until - set->since);
	double from = (end - seconds - set->since) * scale, to = (end - set->since) * scale;
	size_t first = fmin(fmax(from, 0), set->slice_count - 1), i;
	size_t last = fmin(fmax(to, 0), set->slice_count - 1);
	const json_t *service;

	if (!(seconds > 0 && to > from))
		return 0;
	if (!set->slice_seconds)
		set->slice_seconds = calloc(set->slice_count, sizeof(*set->slice_seconds));
	if (!set->slice_seconds)
		return error_no_memory();
	set->seconds += seconds;
	for (size_t slice = first; slice <= last; slice++)
		set->slice_seconds[slice] += seconds * part_in(set, slice, from, to);
	json_array_foreach(json_object_get(usages, "usage"), i, service) {
		struct series *series = find_series(set, json_text_at(service, "name"));
		struct usage usage = usage_from_json(service, seconds);

		if (!series)
			return error_no_memory();
		usage__add(&series->total.usage, &usage, 1);
		for (size_t slice = first; slice <= last; slice++)
			usage__add(&series->slices[slice], &usage, part_in(set, slice, from, to));
	}
	return 0;
}

void series_set__release(struct series_set *set)
{
	while (set->count)
		free(set->of[--set->count]);
	free(set->slice_seconds);
}

json_t *series_set__to_json(const struct series_set *set)
{
	struct service_usage *totals = set->count ? calloc(set->count, sizeof(*totals)) : NULL;
	json_t *usages;

	for (size_t i = 0; totals && i < set->count; i++)
		totals[i] = set->of[i]->total;
	usages = totals ? usages_to_json(totals, set->count, set->seconds) : NULL;
	free(totals);
	return usages;
}
