/* A table of named columns, held in memory column by column. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum column_kind {
	COLUMN_NUMBER,
	COLUMN_TIME, /* seconds since the epoch, in `numbers` */
	COLUMN_TEXT,
};

#define TEXT_MISSING (-1)

struct column {
	char *name;
	enum column_kind kind;
	double *numbers; /* NaN where missing; NULL in a text column */
	int32_t *codes;	 /* text only: an index into `levels` for each row, or TEXT_MISSING */
	char **levels;	 /* the distinct texts, in order of first appearance */
	size_t level_count;
};

struct table {
	char *source; /* the file's name, for messages */
	size_t rows;
	size_t column_count;
	struct column *columns;
};

/* Read a file, gzipped or not; "-" is standard input. */
struct table *table__read(const char *path);
void table__free(struct table *table);

/* The column of that name in any letter case, or NULL. */
const struct column *table__find(const struct table *table, const char *name);

/* The same, with an error that suggests the nearest name. */
const struct column *table__require(const struct table *table, const char *name);
