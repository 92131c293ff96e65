/* `since` and `until` as people type them. */
#pragma once

#include "agent/core/record.h"

/*
 * Each is NULL or one of: `10m`, `10m ago`, `now`, `03:12`, `today`, `yesterday 03:12`, a date as
 * timestamp_parse() takes it, or seconds since the epoch. Times without a zone are local.
 *
 * A bare time of day in `since` is its last occurrence. In `until` it is the first after `since`,
 * or else today's.
 */
int span__parse(struct span *span, const char *since, const char *until, double now);
