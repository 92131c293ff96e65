/* The code that one process has mapped, as the unwinder is given it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SEGMENTS_MAX 12

/* A request to the file server is one of these and a path. The answer may carry a descriptor. */
#define IN_TARGET 't'
#define IN_HOST 'h'

struct segment {
	uint64_t start, end, offset;
	bool executable;
};

struct module {
	char *path; /* empty for code that was generated */
	uint64_t inode;
	int fd; /* or -1 */
	bool has_code, used;
	size_t segment_count;
	struct segment segments[SEGMENTS_MAX];
};

struct image {
	struct module *modules; /* by address */
	size_t module_count, module_capacity;
	int perf_map; /* or -1 */
	int file_server;
};

static inline uint64_t module_end(const struct module *module)
{
	return module->segments[module->segment_count - 1].end;
}

/* These are NULL unless there is code at the address. */
const struct segment *module__segment_of(const struct module *module, uint64_t address);
struct module *image__module_of(const struct image *image, uint64_t address);
