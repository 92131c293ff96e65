/*
 * The rows in the leaf pages of an SQLite file, read without the tree that leads to them. SQLite
 * gives up on all that lies below a bad inner page, and its recovery API is not in its library.
 */
#pragma once

#include "agent/history/encoding/chunk.h"

#define STORE_PAGE_SIZE 1024
#define LEAF_COLUMNS_MAX 8

struct leaf_row {
	int64_t id;
	/* A letter for each column: - (NULL, or the id), n (number), t (text) or b (blob). */
	char shape[LEAF_COLUMNS_MAX + 1];
	double numbers[LEAF_COLUMNS_MAX];
	struct blob blobs[LEAF_COLUMNS_MAX];
};

/* Anything but 0 from `visit` ends the scan, and is its result. */
int leaves_scan(const char *path, int (*visit)(void *context, const struct leaf_row *row),
		void *context);
