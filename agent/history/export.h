/* A source as a table: time, features, extras, and what each sample was. */
#pragma once

#include "agent/history/source.h"

struct table;

/*
 * After the features and extras come four columns:
 *   verdict   the faults that held, joined by +, or "normal"
 *   operator  the labels of the incidents that those faults went to, or of the recording
 *   label     those labels, and the faults of incidents that have none
 *   episode   the newest open incident or the stretch between two, to group folds by
 * Returns the number of rows. Gzipped if the name ends in .gz; "-" is standard output.
 */
long source__export(struct source *source, struct span span, const char *path);

/* The same in memory. Of more than TABLE_ROWS samples, those outside labelled incidents are thinned
 * out. */
#define TABLE_ROWS 100000
struct table *source__table(struct source *source, struct span span);
