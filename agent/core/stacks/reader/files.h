/* Opening a process's files for the unwinder, which can open none itself. */
#pragma once

#include <sys/types.h>

#include "agent/core/stacks/batch.h"
#include "agent/core/stacks/unwind/image.h"

/* Open the modules that these stacks point into, and the perf map if one of them is no file. */
void files_open_used(pid_t pid, int root, struct image *image, const struct trace *traces,
		     size_t count);

/* Answer the unwinder's requests for debug files (image.h), until it ends. */
void files_serve(int socket, int root);
