/* A service's usage as the columns of a table. */
#pragma once

#include "agent/history/usage/usage.h"

/* The widths, for printf(), of a line of a terminal after its name. */
#define USAGE_FORMAT "%6s %8s %10s %10s  %s"
#define USAGE_HEADINGS "CPUs", "memory", "read", "written", "threads that wait"

struct usage_words {
	char cpu[16], memory[16], read[16], written[16], waits[96];
};

#define USAGE_COLUMNS(words) \
	(words).cpu, (words).memory, (words).read, (words).written, (words).waits

/* Of what usage__to_json() gives. */
struct usage_words usage_words(const json_t *usage);
