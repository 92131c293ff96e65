/* The layouts that a grid can have. Each reader sets `*table`, which the caller frees. */
#pragma once

#include "model/table/read/grid.h"
#include "model/table/table.h"

/* A header, and a row per sample. The grid's rows are used up. */
int delimited_read(struct grid *grid, const struct timestamp_opts *times, struct table **table);

/* sysstat's `sadf -d`: a section per activity, and a row per sample and device. */
bool sadf_recognises(const struct grid *grid);
int sadf_read(const struct grid *grid, const struct timestamp_opts *times, struct table **table);
