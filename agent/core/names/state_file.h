/*
 * Picks names out of a container runtime's files. These also hold environments and command lines,
 * and a user may have written them, so they are never loaded: what is not asked for streams past.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define STATE_FILE_MAX_BYTES (8 << 20)

struct state_file {
	FILE *stream;
	long bytes_left;
	char key[64];	  /* the JSON key that was reached, cut to fit */
	int depth;	  /* how many objects and arrays are around it */
	uint64_t objects; /* a bit for each of those, the innermost lowest: whether it is an object
			   */
	char buffer[4096];
};

/* Only a regular file of bounded size that is no link, and is `owner`'s unless that is -1. */
bool state_file__open(struct state_file *file, const char *path, uid_t owner);
void state_file__close(struct state_file *file);

/* Go to the next key, at any depth. False at the end, and where the file is not JSON. */
bool state_file__next_key(struct state_file *file);
bool state_file__is_at(const struct state_file *file, int depth, const char *key);

/* The key's string, or the first of its array. Anything else, or one too long, leaves `out`. */
bool state_file__value(struct state_file *file, char *out, size_t size);

/* For a file of lines. A long one comes in pieces. */
bool state_file__line(struct state_file *file, char *out, int size);
