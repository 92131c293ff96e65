/* A recording in the store format, as `record file F.db` writes it. */
#pragma once

#include "agent/monitor.h"

struct store_recording;

/* Whether the file begins as an SQLite database does, or is a directory: not a table. */
bool path_is_store(const char *path);

/* An existing store is added to. A `label` is kept with every sample. */
struct store_recording *store_recording__open(const char *path, const char *label);

/* Commits every few seconds, so a kill loses at most the last ten. */
int store_recording__append(struct store_recording *recording,
			    const struct observation *observation);
int store_recording__close(struct store_recording *recording);
