#include "model/table/timeline.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/error.h"

static int by_time(const void *left, const void *right, void *context)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const double *times = context;

	if (times[a] != times[b])
		return times[a] < times[b] ? -1 : 1;
	return (a > b) - (a < b);
}

int timeline__init(struct timeline *timeline, const struct table *table)
{
	const struct column *time = table__time(table);

	*timeline = (struct timeline){ 0 };
	if (!time)
		return -ENOENT;
	timeline->times = time->numbers;
	timeline->rows = calloc(table->rows + 1, sizeof(*timeline->rows));
	if (!timeline->rows)
		return error_no_memory();
	for (size_t row = 0; row < table->rows; row++)
		if (!isnan(time->numbers[row]))
			timeline->rows[timeline->count++] = row;
	if (!timeline->count)
		return error_set(EINVAL, "%s has no row with a time", table->source);
	qsort_r(timeline->rows, timeline->count, sizeof(*timeline->rows), by_time, time->numbers);
	return 0;
}

void timeline__release(struct timeline *timeline)
{
	free(timeline->rows);
}

size_t timeline__seek(const struct timeline *timeline, double time)
{
	size_t low = 0, high = timeline->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (timeline__at(timeline, middle) < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *timeline__range(const struct timeline *timeline, char out[static TIME_RANGE_MAX])
{
	char first[TIMESTAMP_TEXT_MAX], last[TIMESTAMP_TEXT_MAX];

	snprintf(out, TIME_RANGE_MAX, "%s to %s",
		 timestamp_format(first, timeline__at(timeline, 0)),
		 timestamp_format(last, timeline__at(timeline, timeline->count - 1)));
	return out;
}
