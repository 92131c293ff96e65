/* Samples and incidents, alike from a running agent, a store or a table recording. */
#pragma once

#include "agent/core/record.h"

struct recording;
struct source;
struct summary;

/* `socket` is NULL for the default. errno is ECONNREFUSED if no agent runs. */
struct source *source__open_agent(const char *socket);

/* If an agent is running on the directory, it is asked, so that nothing unwritten is left out. */
struct source *source__open_state(const char *directory);

/* A store, a state directory, or a table, which is judged with the built-in models. */
struct source *source__open_file(const char *path);

/* Takes the recording over; it may still be added to. */
struct source *source__open_recording(struct recording *recording);
void source__close(struct source *source);

/* The socket of the agent behind the source, or NULL if no new samples will come. */
const char *source__socket(const struct source *source);

/* The host that it was recorded on; "" if that is not known. */
const char *source__host(const struct source *source);

/* The times of the oldest and the newest sample; NaN if there is none. */
int source__extent(struct source *source, double *first, double *last);

/* The error for a span without samples, which says what times the source does hold. */
int source__explain_nothing(struct source *source);

/* Visit the samples in the order in which they were taken. */
int source__scan(struct source *source, struct span span, record_visitor visit, void *context);

/* Add them to a summary. Where its slices are long enough, rollups stand for their samples. */
int source__summarise(struct source *source, struct span span, struct summary *summary);

/* The incidents that overlap the span, oldest first (docs/history.md). */
int source__scan_incidents(struct source *source, struct span span,
			   int (*visit)(void *context, json_t *incident), void *context);
/* A list has them without their folded stacks. */
json_t *source__incidents(struct source *source, struct span span);
json_t *source__incident(struct source *source, long id);

/* Record the operator's label and note. NULL keeps what is there, and "" removes it. */
int source__annotate(struct source *source, long id, const char *label, const char *note);

/* What the answers so far had to leave out (damage, a disk that does not respond), or NULL. */
const char *source__warning(const struct source *source);
