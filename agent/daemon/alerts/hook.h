/* Delivers an outbox in order. Each hook has a thread, so that a dead receiver delays no other. */
#pragma once

#include "agent/daemon/alerts/config.h"
#include "agent/daemon/alerts/outbox.h"
#include "agent/runtime/worker.h"

#define HOOK_FAILURE_MAX 256

/* Of deliveries, by all the hooks that there have been. */
struct hook_totals {
	size_t runs, failures;
};

struct hook {
	struct hook *next;
	const struct hook_config *config; /* NULL once a reload has removed it */
	struct outbox outbox;
	struct worker *worker;
	struct event *retry, *refresh;
	double backoff;
	bool refresh_due;
	struct hook_totals own, *all;
	char failure[HOOK_FAILURE_MAX]; /* of the last delivery; empty if it worked */
};

struct hook *hook__new(struct event_base *events, const struct journal *journal,
		       struct hook_totals *all);
void hook__free(struct hook *hook);

/* Use this config from now on, and wait no longer to try again. NULL drops all that waits. */
void hook__configure(struct hook *hook, const struct hook_config *config);

/* Put a page in the outbox, and release it. Nothing is sent until hook__resume(). */
void hook__tell(struct hook *hook, json_t *page, bool names_in_labels, double now);
void hook__resume(struct hook *hook);

/* Let the next hook__resume() try again at once. */
void hook__end_backoff(struct hook *hook);

/* Send a page once, ahead of the outbox. `done` gets why that failed, or NULL. */
typedef void hook_tested(void *context, const char *failure);
int hook__test(struct hook *hook, json_t *page, hook_tested *done, void *context);

size_t hook__waiting(const struct hook *hook);
json_t *hook__to_json(const struct hook *hook);
