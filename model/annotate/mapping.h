/* Which label a component of a warning log stands for. */
#pragma once

#include "model/table/read/grid.h"

#define COMPONENT_MAX 256

/* Refuse a mapping whose rows are not pattern,label. */
int mapping_check(const struct grid *map);

/*
 * The label that `map`, which may be NULL, or else the built-in mapping gives; NULL if neither
 * does. `key` receives the text in the component's brackets, or all of it if it has none.
 */
const char *mapping_label(const struct grid *map, const char *component,
			  char key[static COMPONENT_MAX]);
