/* What the commands that list things share. */
#pragma once

#include "tools/cli/cli.h"

/* clang-format off */
#define SELECTOR_KEYWORDS \
	{ "id", "ID", "only the one with this id", false }, \
	{ "name", "NAME", "only those of this name", false }
/* clang-format on */

/* The programs or maps at an agent's route that `id` and `name` select. None is an error. */
json_t *listing_select(const struct cli_args *args, const char *route, const char *kind);

/* Whether a selector was given and matched exactly one, which bpftool prints without a list. */
bool listing_is_single(const struct cli_args *args, const json_t *list);

/* Print and release a list: as JSON, where a `single` one stands alone, or else item by item. */
int listing_print(json_t *list, bool single, void (*print)(const json_t *item));
