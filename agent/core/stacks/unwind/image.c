#include "agent/core/stacks/unwind/image.h"

#include <stdlib.h>

const struct segment *module__segment_of(const struct module *module, uint64_t address)
{
	for (size_t i = 0; i < module->segment_count; i++) {
		const struct segment *segment = &module->segments[i];

		if (segment->executable && address >= segment->start && address < segment->end)
			return segment;
	}
	return NULL;
}

static int compare_with_module(const void *key, const void *member)
{
	uint64_t address = *(const uint64_t *)key;
	const struct module *module = member;

	return address < module->segments[0].start ? -1 : address >= module_end(module);
}

struct module *image__module_of(const struct image *image, uint64_t address)
{
	struct module *module = bsearch(&address, image->modules, image->module_count,
					sizeof(*module), compare_with_module);

	return module && module__segment_of(module, address) ? module : NULL;
}
