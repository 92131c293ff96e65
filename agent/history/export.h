/* A source as a table: time, measured features, extras, and what each sample was. */
#pragma once

#include "agent/history/source.h"

struct table;

/*
 * After the features and extras come three columns:
 *   verdict   the faults that held, joined by +, or "normal"
 *   label     the operator's label of the sample's incident, or else the verdict
 *   episode   a number for each incident and each stretch between two, to group folds by
 * Returns the number of rows. Gzipped if the name ends in .gz; "-" is standard output.
 */
long source__export(struct source *source, struct span span, const char *path);

/* The same in memory. */
struct table *source__table(struct source *source, struct span span);
