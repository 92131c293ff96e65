/* The steps that need rights over one process and may block on it. */
#pragma once

#include "agent/core/stacks/batch.h"
#include "agent/core/stacks/reader/capture.h"

/*
 * Fill in the lock words and user frames of a batch, or why they are missing. False if the
 * unwinder crashed or was stopped by a limit. It closes `capture` and gives up rights.
 */
bool fetch(pid_t pid, struct batch *batch, size_t count, const char *scope,
	   struct capture *capture);
