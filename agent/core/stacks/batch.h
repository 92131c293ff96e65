/*
 * The stacks of one process that are unwound together. A batch is memory that the reader shares
 * with those who work on it, so it trusts nothing there afterwards. It is unmapped once answered.
 */
#pragma once

#include "agent/core/stacks/protocol.h"
#include "bpf/stacks.h"

#define BATCH_TRACES STACKS_MAX_THREADS
#define USER_NAMES_MAX 6144

struct trace {
	struct snapshot snapshot;
	double time;
	uint32_t milliseconds;
	uint8_t wants_stack, has_words;
	uint64_t futex;
	uint32_t words[LOCK_WORDS];
	char names[USER_NAMES_MAX]; /* a line for each user frame, innermost first */
	struct user_stack stack;
};

struct batch {
	uint32_t missing;
	struct trace traces[BATCH_TRACES];
};
