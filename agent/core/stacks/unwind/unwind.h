/*
 * From copied stacks to function names. Everything here reads untrusted files, in a process that
 * is confined and then ends, so nothing is freed.
 */
#pragma once

#include "agent/core/stacks/batch.h"
#include "agent/core/stacks/unwind/image.h"

/* Fill in the names of the traces that have a stack. False for lack of memory. */
bool unwind(const struct image *image, struct trace *traces, size_t count);
