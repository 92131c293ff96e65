/* The verbs of `stalldx data`. */
#pragma once

#include "model/table/table.h"
#include "tools/cli/cli.h"

int data_show(const struct cli_args *args);
int data_join(const struct cli_args *args);
int data_annotate(const struct cli_args *args);
int data_prepare(const struct cli_args *args);

/* How `dates` and `zone` say to read times. */
int data_time_opts(const struct cli_args *args, struct timestamp_opts *times);

/* Read a table under those options. Its warnings are left for the caller to print. */
struct table *data_read(const struct cli_args *args, const char *path);

/* The index in `choices` of a keyword's value; 0 if it was not given. */
int data_choice(const struct cli_args *args, const char *keyword, const char *const *choices,
		size_t count);

/* How many rows have each value of a text column. */
json_t *data_count_values(const struct table *table, const struct column *column);

/*
 * Write `table` to `out`, and report its size and `facts`: an object of counts and of objects of
 * counts, which is released. Nothing is reported if the table itself goes to standard output.
 */
int data_write(const struct cli_args *args, const struct table *table, json_t *facts);
