/* An objective for each busy listener, which nobody has to ask for. */
#pragma once

#include "agent/slo/tracker.h"

#define AUTOMATIC_DEFAULT 8
#define AUTOMATIC_MAX 32

struct automatic;

/* `trainers` must outlive it. It follows nothing until it is configured. */
struct automatic *automatic__open(const struct trainers *trainers);

/* Configure it with 0 and drain the writer first. */
void automatic__close(struct automatic *automatic);

/* `limit` is how many there may be. */
void automatic__configure(struct automatic *automatic, size_t limit, double sample_interval);

void automatic__observe(struct automatic *automatic, struct record *record);

/* Append them to `trackers`, which has room for AUTOMATIC_MAX. Returns how many. */
size_t automatic__trackers(const struct automatic *automatic, struct tracker **trackers);
