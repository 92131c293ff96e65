/* Made-up records, and a place to store them. */
#pragma once

#include "agent/history/store/store.h"

#define EXAMPLE_START 1772334660.0 /* 2026-03-01T03:11:00Z */
#define HOSTILE_NAME "a\"b'\\\n\033[2J\xff<i>"

/* The sample of that second, with `runqueue` if `faulty`. Good until the next call. */
struct record *example_record(int second, bool faulty);

/* A path in a new directory, which example_remove() deletes. */
const char *example_path(void);
void example_remove(void);
