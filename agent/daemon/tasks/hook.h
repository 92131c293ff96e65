/* The operator's command, run for each incident that opens or closes, one at a time. */
#pragma once

#include "agent/daemon/worker.h"
#include "model/base/json.h"

struct hook {
	struct worker *worker;
	size_t runs, failures;
};

/*
 * Split a command into words at blanks; quotes and backslashes group them, and nothing is expanded.
 * The result ends with NULL and is one allocation.
 */
char **hook_split(const char *command);

/* Queue a run with `input` on its standard input. A failure is logged and counted. */
void hook__run(struct hook *hook, const char *command, double timeout, const json_t *input);
