/* Gives each finding the stack of its holder or first culprit, or else of its main victim. */
#pragma once

#include "agent/core/findings/verdict.h"
#include "agent/core/stacks/stacks.h"

/* A stack comes a sample after it was asked for. */
struct known_stack {
	int fault, pid; /* a pid of 0 marks a free one */
	struct thread_id asked;
	bool in_futex, in_use;
};

/* All zero is no past. */
struct finding_code {
	struct known_stack known[FINDINGS_MAX];
	char stacks[FINDINGS_MAX][FINDING_STACK_MAX];
};

void finding_code__add(struct finding_code *code, struct stacks *stacks,
		       const struct sample *sample, struct verdict *verdict);
