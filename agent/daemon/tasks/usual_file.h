/* Keeps what is usual for each service in the state directory. Only a worker touches the disk. */
#pragma once

#include <limits.h>

#include "agent/core/collect/collector.h"
#include "agent/runtime/worker.h"

struct usual_file {
	struct job job;
	struct worker *worker;
	struct saved_usual *shared;
	char path[PATH_MAX];
	char *text; /* that the job reads or writes */
	bool failed;
};

/* Starts to read it. A file that is missing or damaged knows nothing. */
int usual_file__open(struct usual_file *file, struct event_base *events, const char *directory,
		     struct saved_usual *shared);

/* Write what the collector has learned, if there is news. */
void usual_file__update(struct usual_file *file);
void usual_file__close(struct usual_file *file);
