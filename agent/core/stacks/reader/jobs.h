/* Batches, from their first trace through a process of their own to their answers. */
#pragma once

#include "agent/core/stacks/batch.h"
#include "agent/core/stacks/reader/capture.h"

struct job;

/* Set the first three; the rest starts as zero. */
struct jobs {
	int socket;
	const char *scope;
	struct capture *capture;
	struct job *first;
	size_t trace_count;
	double cpu_seconds; /* of the processes that have ended */
};

/*
 * A new trace in the open batch of a process, or NULL if there is no room or its last waiting
 * threads are still being read. With something `missing`, the batch gets its kernel frames alone.
 */
struct trace *jobs__add(struct jobs *jobs, const struct snapshot *snapshot, enum missing missing);

/* Why a process is left alone for now, after reading it went wrong; else MISSING_NOTHING. */
enum missing jobs__bar(const struct jobs *jobs, uint32_t pid);

/* Start, end and answer what is due. Running threads' batches wait unless `affordable`. */
void jobs__advance(struct jobs *jobs, bool affordable);

/* Drop the batches that have not been answered. */
void jobs__cancel(struct jobs *jobs);

bool jobs__idle(const struct jobs *jobs);

/* False if the client's socket is full. */
bool jobs__send(const struct jobs *jobs, const struct answer *answer);
