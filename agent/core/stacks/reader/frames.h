/* Which frames a person is shown. */
#pragma once

#include "agent/core/stacks/protocol.h"
#include "bpf/stacks.h"

/* Fill an answer's text and kernel_count from two lists of lines, which it takes apart. */
void frames_compose(struct answer *answer, const struct snapshot *snapshot, char *kernel_names,
		    char *user_names);
