/* Where top's samples come from: an agent, a recording, or collectors of its own. */
#pragma once

#include "tools/cli/cli.h"
#include "agent/history/moment.h"

struct feed;

/* The agent or recording that the keywords name; with neither and no agent, our own collectors. */
struct feed *feed__open(const struct cli_args *args);
void feed__close(struct feed *feed);

/* "agent", "recording" or "collecting", and the host that it describes, which may be "". */
const char *feed__kind(const struct feed *feed);
const char *feed__host(const struct feed *feed);

/* Whether new samples will come. */
bool feed__is_live(const struct feed *feed);

/* With our own collectors, readable when feed__collect() has a sample to take; else -1. */
int feed__fd(const struct feed *feed);
int feed__collect(struct feed *feed);

/* As those of a source. */
int feed__extent(struct feed *feed, double *first, double *last);
int feed__scan(struct feed *feed, struct span span, moment_visitor visit, void *context);

/* [{"id", "start", "last"}], oldest first. */
json_t *feed__incidents(struct feed *feed);

/* By its number as typed, or "last". */
json_t *feed__incident(struct feed *feed, const char *id);
