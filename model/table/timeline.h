/* A table's rows in order of time. */
#pragma once

#include "model/table/table.h"

struct timeline {
	const double *times; /* the table's, by row */
	size_t *rows;	     /* those that have a time, earliest first */
	size_t count;	     /* at least 1 */
};

/* Release `timeline` whether or not this succeeds. */
int timeline__init(struct timeline *timeline, const struct table *table);
void timeline__release(struct timeline *timeline);

static inline double timeline__at(const struct timeline *timeline, size_t place)
{
	return timeline->times[timeline->rows[place]];
}

/* The first place whose time is not before `time`, or `count`. */
size_t timeline__seek(const struct timeline *timeline, double time);

/* `FIRST to LAST`, for messages. Lives until the end of the enclosing block. */
#define TIME_RANGE_MAX (2 * TIMESTAMP_TEXT_MAX + 8)
#define TIMELINE_RANGE(timeline) timeline__range(timeline, (char[TIME_RANGE_MAX]){ 0 })
const char *timeline__range(const struct timeline *timeline, char out[static TIME_RANGE_MAX]);
