/*
 * Folded stacks are a JSON object. A key is a process's name and its functions, outermost first,
 * joined by semicolons. Its value is the milliseconds of thread time that were seen there.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/json.h"

/* One stack, before it is known whose folded stacks it belongs to. */
struct arrival {
	int pid;
	int relative; /* the pid that its family was asked for by, or a waiting thread's parent */
	const char *line;
	json_int_t milliseconds;
};

/* A list of them is a JSON array, so that records can share it. NULL is an empty one. */
void arrivals_add(json_t **arrivals, struct arrival arrival);
bool arrivals_get(const json_t *arrivals, size_t index, struct arrival *arrival);

void folded_add(json_t *folded, const char *line, json_int_t milliseconds);

/* Add all of `more`, which may be NULL. */
void folded_merge(json_t *folded, const json_t *more);

/* Drop the lightest stacks until the keys of the rest fit in `bytes`. Returns their time. */
json_int_t folded_trim(json_t *folded, size_t bytes);

/* The same, but their time stays, under a line of its own. */
void folded_bound(json_t *folded, size_t bytes);

/* A line for each stack, as flamegraph.pl and speedscope read them. */
void folded_write(const json_t *folded, FILE *out);
