/* A student in a file, as JSON Lines: a header with the models, then one example a line. */
#pragma once

#include "agent/slo/learn/student.h"

#define SAVED_FORMAT_VERSION 1

/* A copy that any thread may write. */
struct snapshot;

/* `definition` says what a violation is; what was learned under one is useless under another. */
struct snapshot *snapshot__take(const struct student *student, const char *definition);
int snapshot__write(const struct snapshot *snapshot, const char *path);
void snapshot__free(struct snapshot *snapshot);

/* `student` knows nothing before, and after a failure. -ENOENT if nothing was saved. */
int student__load(struct student *student, const char *path, const char *definition);
