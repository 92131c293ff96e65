/* Documents made from the command line's tables. */
#pragma once

#include <stdio.h>

#include "tools/cli/cli.h"

/* The page of one object, or of the whole tool if `object` is NULL. */
void write_man_page(FILE *out, const struct cli_object *object);

/* The arrays that complete.bash reads. */
void write_completion_tables(FILE *out);
