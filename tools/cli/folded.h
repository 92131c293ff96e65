/* Writing folded stacks to the file of a command's `folded` keyword. */
#pragma once

#include "tools/cli/cli.h"

#define FOLDED_KEYWORD                                                                          \
	{                                                                                       \
		"folded", "OUT", "also write the stacks there, folded for a flame graph", false \
	}

/* Those under "folded" in a diagnosis or an incident. Without the keyword it does nothing. */
int cli_write_folded(const struct cli_args *args, const json_t *answer);

/* Whether they go to standard output, where nothing else then may. */
bool cli_prints_folded(const struct cli_args *args);
