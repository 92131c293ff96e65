/* Names for a set of addresses, found in one pass over each table. */
#pragma once

#include <elfutils/libdwfl.h>

#include "agent/core/stacks/unwind/image.h"

/* All zero is empty. */
struct symbols {
	struct symbol *items;
	size_t count, capacity;
};

bool symbols__want(struct symbols *symbols, const uint64_t *addresses, size_t count);
void symbols__look_up(struct symbols *symbols, const struct image *image, Dwfl *dwfl);

/* A function's demangled name, or else file+offset. */
const char *symbols__name(const struct symbols *symbols, uint64_t address);
