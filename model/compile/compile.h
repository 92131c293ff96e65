/* A model as one C file that needs only the C library; docs/model-files.md lists what it defines.
 */
#pragma once

#include "model/model.h"

/* What `make MODEL=file.c` links by. */
#define COMPILE_DEFAULT_PREFIX "stalldx"
/* Goes up when either scorer's structures change, so that the build refuses an older C file. */
#define COMPILED_LAYOUT 1
#define COMPILED_MARK "A compiled stalldx model: prefix %s, layout %d."

/* Replace `path` atomically with a lowered model. Every external name starts with `prefix`. */
int model__compile_to(const struct model *model, const char *prefix, const char *path);
