/* A table's rows in order of time. */
#pragma once

#include "model/table/table.h"

struct time_index {
	const double *times; /* the table's, by row */
	size_t *rows;	     /* those that have a time, earliest first */
	size_t count;	     /* at least 1 */
};

/* Release `by_time` whether or not this succeeds. */
int time_index__init(struct time_index *by_time, const struct table *table);
void time_index__release(struct time_index *by_time);

static inline double time_index__at(const struct time_index *by_time, size_t place)
{
	return by_time->times[by_time->rows[place]];
}

/* The first place whose time is not before `time`, or `count`. */
size_t time_index__seek(const struct time_index *by_time, double time);

/* `FIRST to LAST`, for messages. Lives until the end of the enclosing block. */
#define TIME_RANGE_MAX (2 * TIMESTAMP_TEXT_MAX + 8)
#define TIME_INDEX_RANGE(by_time) time_index__range(by_time, (char[TIME_RANGE_MAX]){ 0 })
const char *time_index__range(const struct time_index *by_time, char out[static TIME_RANGE_MAX]);
