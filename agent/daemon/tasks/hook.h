/* The operator's command, run for each event of an incident, one at a time. */
#pragma once

#include "agent/runtime/worker.h"
#include "util/json.h"

struct hook {
	struct worker *worker;
	const char *command; /* events wait while it is NULL */
	double timeout;
	json_t *queue; /* the inputs that wait, as strings; or NULL */
	size_t runs, failures;
	/* Called when a run has ended, however it went. */
	void (*delivered)(void *context, json_t *event);
	void *context;
};

/*
 * Split a command into words at blanks; quotes and backslashes group them, and nothing is expanded.
 * The result ends with NULL and is one allocation.
 */
char **hook_split(const char *command);

/* These two start nothing. False if the queue holds all that memory may. */
bool hook__queue(struct hook *hook, json_t *event);
void hook__put_first(struct hook *hook, json_t *events);

/* Work through the queue. A failure is logged and counted. */
void hook__resume(struct hook *hook);

/* The events that wait or run. */
size_t hook__backlog(const struct hook *hook);

/* Work on without the event loop for one time limit, and then drop the queue. */
void hook__drain(struct hook *hook);
