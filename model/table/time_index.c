#include "model/table/time_index.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/error.h"

static int compare_times(const void *left, const void *right, void *context)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const double *times = context;

	if (times[a] != times[b])
		return times[a] < times[b] ? -1 : 1;
	return (a > b) - (a < b);
}

int time_index__init(struct time_index *by_time, const struct table *table)
{
	const struct column *time = table__time(table);

	*by_time = (struct time_index){ 0 };
	if (!time)
		return -ENOENT;
	by_time->times = time->numbers;
	by_time->rows = calloc(table->rows + 1, sizeof(*by_time->rows));
	if (!by_time->rows)
		return error_no_memory();
	for (size_t row = 0; row < table->rows; row++)
		if (!isnan(time->numbers[row]))
			by_time->rows[by_time->count++] = row;
	if (!by_time->count)
		return error_set(EINVAL, "%s has no row with a time", table->source);
	qsort_r(by_time->rows, by_time->count, sizeof(*by_time->rows), compare_times,
		time->numbers);
	return 0;
}

void time_index__release(struct time_index *by_time)
{
	free(by_time->rows);
}

size_t time_index__seek(const struct time_index *by_time, double time)
{
	size_t low = 0, high = by_time->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (time_index__at(by_time, middle) < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const char *time_index__range(const struct time_index *by_time, char out[static TIME_RANGE_MAX])
{
	char first[TIMESTAMP_TEXT_MAX], last[TIMESTAMP_TEXT_MAX];

	snprintf(out, TIME_RANGE_MAX, "%s to %s",
		 timestamp_format(first, time_index__at(by_time, 0)),
		 timestamp_format(last, time_index__at(by_time, by_time->count - 1)));
	return out;
}
