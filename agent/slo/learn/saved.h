/* A learner in a file, as JSON Lines: a header with the models, then one example a line. */
#pragma once

#include "agent/slo/learn/learner.h"

#define SAVED_FORMAT_VERSION 1

/* A copy that any thread may write. */
struct snapshot;

/* `definition` says what a violation is; what was learned under one is useless under another. */
struct snapshot *snapshot__take(const struct slo_learner *learner, const char *definition);
int snapshot__write(const struct snapshot *snapshot, const char *path);
void snapshot__free(struct snapshot *snapshot);

/* `learner` knows nothing before, and after a failure. -ENOENT if nothing was saved. */
int slo_learner__load(struct slo_learner *learner, const char *path, const char *definition);
