/*
 * Write a table row by row: gzipped if the name ends in .gz, tab-separated if it is a .tsv, and to
 * standard output for "-". The first error is kept and returned by the calls that return one.
 */
#pragma once

#include "model/table/table.h"

/* Text that starts with one of these is a formula to a spreadsheet, so it gets a leading `'`. */
#define FORMULA_STARTS "=+-@"
#define FORMULA_BLANKS " \t\n" /* may come before them */

struct table_writer;

/* Truncate `path` and grow it in place, as a recording does. */
struct table_writer *table_writer__open(const char *path);

/* Leave `path` as it is until table_writer__close() replaces it atomically. */
struct table_writer *table_writer__open_atomic(const char *path);

/*
 * Append one cell. NULL and NaN are missing. A number gets nine digits, a time microseconds. What a
 * terminal would obey becomes \xNN, with a warning on standard error at the close.
 */
void table_writer__text(struct table_writer *writer, const char *text);
void table_writer__number(struct table_writer *writer, double value);
void table_writer__time(struct table_writer *writer, double seconds);
int table_writer__end_row(struct table_writer *writer);

/* Hand the rows so far to the kernel, so that they can be read even if this process is killed. */
int table_writer__flush(struct table_writer *writer);

/* Finish the file and free the writer, which may be NULL. */
int table_writer__close(struct table_writer *writer);

/* Free the writer, which may be NULL. An atomic one leaves the old file. */
void table_writer__discard(struct table_writer *writer);

/* Replace `path` atomically with the whole table. Numbers read back exactly. */
int table__write(const struct table *table, const char *path);
