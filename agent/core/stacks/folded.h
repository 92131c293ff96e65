/*
 * Folded stacks are a JSON object. A key is a process's name and its functions, outermost first,
 * joined by semicolons. Its value is the milliseconds of thread time that were seen there.
 */
#pragma once

#include <stdio.h>

#include "util/json.h"

void folded_add(json_t *folded, const char *line, json_int_t milliseconds);

/* Add all of `more`, which may be NULL. */
void folded_merge(json_t *folded, const json_t *more);

/* Drop the lightest stacks until the keys of the rest fit in `bytes`. Returns their time. */
json_int_t folded_trim(json_t *folded, size_t bytes);

/* The same, but their time stays, under a line of its own. */
void folded_bound(json_t *folded, size_t bytes);

/* A line for each stack, as flamegraph.pl and speedscope read them. */
void folded_write(const json_t *folded, FILE *out);
