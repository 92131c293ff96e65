/* The packets between the client and the privileged process. Neither trusts the other's. */
#pragma once

#include "agent/core/stacks/stacks.h"

#define ANSWER_TEXT_MAX 8192

enum missing {
	MISSING_NOTHING,
	MISSING_OFF,
	MISSING_OUT_OF_SCOPE,
	MISSING_RIGHT,
	MISSING_PID_NAMESPACE,
	MISSING_SLOW,
	MISSING_UNREADABLE,
	MISSING_BPF,
	MISSING_READER,
	MISSING_COUNT
};

struct thread_request {
	uint32_t pid, tid;
	uint64_t futex;	   /* whose words are wanted, or 0 */
	uint64_t switches; /* as of the whole stack that the client has, or 0 */
	uint8_t wants_stack;
};

struct process_request {
	uint32_t pid, family;
};

/* It replaces the one before. */
struct request {
	uint32_t reload, thread_count, process_count;
	struct process_request processes[STACKS_MAX_PROCESSES];
	struct thread_request threads[STACKS_MAX_THREADS];
};

enum answer_kind {
	ANSWER_WAITING,
	ANSWER_RUNNING,
	ANSWER_UNCHANGED, /* the thread has not run since the stack that the client has */
	ANSWER_WORDS,
	ANSWER_MISSING, /* of a process or a thread, and nothing more */
};

struct answer {
	uint32_t kind, missing;
	uint32_t pid, tid, family;
	uint32_t milliseconds; /* that a running stack stands for */
	uint64_t switches, futex;
	double time;
	uint32_t words[LOCK_WORDS];
	uint32_t kernel_count, in_futex;
	/* The process's name, then functions from the innermost, with a semicolon before each. */
	char text[ANSWER_TEXT_MAX];
};
