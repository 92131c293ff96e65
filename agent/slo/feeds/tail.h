/* Follows a file by name, through rotation and truncation, from where it ends at the start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TAIL_LINE_MAX 65536

struct tail;

/* `line` is terminated and may be changed. It is NULL for one that was too long. */
typedef void tail_visitor(void *context, char *line);

struct tail *tail__new(const char *path);
void tail__free(struct tail *tail);

/*
 * Visit the lines that were completed since the last call, up to about a megabyte. Returns 1 if
 * more are waiting. After an error the files that are already open have still been read.
 */
int tail__read(struct tail *tail, tail_visitor *visit, void *context);
