/* Keeping the agent alive on a host in trouble, and then giving up the rights that took. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/json.h"

#define CAPABILITY_BIT(capability) (1ULL << (capability))

struct needs {
	uint64_t capabilities;
	int bpf_fd;	      /* a BPF object that must stay readable, or -1 */
	const char *writable; /* a path that must stay so */
};

/* Keep the pages that we touch in memory. It works after the drop. A refusal is only a warning. */
bool privileges_lock_memory(void);

/* Ask the OOM killer to pick others first, and undo that for a child. */
void privileges_shield_from_oom(void);
void privileges_unshield(int pid);

/* In every thread, and for good: no program that we run can get them back. */
int privileges_drop(const struct needs *needs);

/* Give up what is left, in a child that shares our memory. Fails as a system call does. */
int privileges_drop_before_exec(void);

/* The names of the capabilities that are held. */
json_t *privileges_to_json(void);
