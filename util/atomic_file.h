/* Replace a file so that a reader, or a crash, finds the old content or the new and never a part.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct atomic_file;

/*
 * Start the new content of `path`. A link is followed and an existing file's mode is kept.
 * Standard output ("-"), devices and pipes cannot be replaced, so they are written directly.
 */
struct atomic_file *atomic_file__open(const char *path);

/* Where to write. Errors on it are reported by the commit. */
FILE *atomic_file__stream(struct atomic_file *file);

/* Put the new content in place. Frees `file` whether or not it succeeds. */
int atomic_file__commit(struct atomic_file *file);

/* Leave the old content and free `file`, which may be NULL. */
void atomic_file__discard(struct atomic_file *file);

/* All of the above in one call, gzipped if the name ends in .gz. */
int atomic_file_write(const char *path, const void *data, size_t size);

/* Whether `path` ends in `extension`, such as ".gz", in any letter case. */
bool path_has_extension(const char *path, const char *extension);
