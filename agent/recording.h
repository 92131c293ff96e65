/* Recordings in the table format: a row of features for each sample (docs/recordings.md). */
#pragma once

#include "agent/features/sample.h"

#define RECORDING_FORMAT 1

struct recording_writer;
struct recording;
struct table;

/* Gzipped if the name ends in .gz. With a `label`, every row gets it in a column of that name. */
struct recording_writer *recording_writer__open(const char *path, const char *label);

/* Add a row. After recording_writer__flush() the file can be read even if we are killed. */
int recording_writer__append(struct recording_writer *writer, const struct sample *sample);
int recording_writer__flush(struct recording_writer *writer);
int recording_writer__close(struct recording_writer *writer);

/* Columns bind to features by name; a feature that the file lacks is missing. */
struct recording *recording__read(const char *path);
void recording__free(struct recording *recording);
const struct table *recording__table(const struct recording *recording);
size_t recording__rows(const struct recording *recording);

/* Fill in a row's time and measured features. True if the row starts another `run`. */
bool recording__sample(const struct recording *recording, size_t row, struct sample *sample);
