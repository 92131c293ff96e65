/* A file read into memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct whole_file {
	char *data; /* followed by a NUL; the caller frees it */
	size_t size;
	bool cut_short; /* a gzip stream without its end, as a killed writer leaves it */
};

/* Read `path`, gzipped or not; "-" is standard input. Over `limit` unpacked bytes is an error. */
int whole_file__read(struct whole_file *file, const char *path, size_t limit);

/*
 * Make it text with \n line ends: drop a byte-order mark, convert UTF-16 to UTF-8, and refuse
 * binary content. `name` is for messages.
 */
int whole_file__make_text(struct whole_file *file, const char *name);

/* What messages call `path`. */
const char *path_display_name(const char *path);
