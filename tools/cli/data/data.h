/* The verbs of `stalldx data`. */
#pragma once

#include "model/table/table.h"
#include "tools/cli/cli.h"

int data_show(const struct cli_args *args);

/* The options that `dates` and `zone` give. */
int data_table_opts(const struct cli_args *args, struct table_opts *opts);

/* Read a table under those options. */
struct table *data_read(const struct cli_args *args, const char *path);
