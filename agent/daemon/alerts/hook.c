#include "agent/daemon/alerts/hook.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "agent/daemon/alerts/alertmanager.h"
#include "agent/runtime/log.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"

#define FIRST_BACKOFF_SECONDS 1
#define LONGEST_BACKOFF_SECONDS 60
/* Somebody is waiting for the answer. */
#define TEST_TIMEOUT_SECONDS 10

struct delivery {
	struct job job;
	struct hook *hook;
	struct receiver receiver;
	char *body;
	const struct entry *entry; /* NULL in a test or a refresh */
	hook_tested *tested;
	void *context;
	int err;
	char failure[HOOK_FAILURE_MAX];
};

static bool is_alertmanager(const struct hook *hook)
{
	return hook->config->receiver.kind == RECEIVER_ALERTMANAGER;
}

static void run_delivery(struct job *job)
{
	struct delivery *delivery = (struct delivery *)job;

	delivery->err = receiver__deliver(&delivery->receiver, delivery->body);
	if (delivery->err)
		snprintf(delivery->failure, sizeof(delivery->failure), "%s %s",
			 json_string_value(delivery->receiver.name), error_message());
}

static void free_delivery(struct delivery *delivery)
{
	receiver__release(&delivery->receiver);
	free(delivery->body);
	free(delivery);
}

static void back_off(struct hook *hook)
{
	struct timeval wait;

	hook->backoff = fmin(2 * hook->backoff ?: FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS);
	wait = timeval_of(hook->backoff);
	evtimer_add(hook->retry, &wait);
}

void hook__end_backoff(struct hook *hook)
{
	hook->backoff = 0;
	evtimer_del(hook->retry);
}

/* A receiver that stays down is logged once. */
static void note_outcome(struct hook *hook, const struct delivery *delivery)
{
	hook->own.runs++;
	hook->all->runs++;
	hook->own.failures += !!delivery->err;
	hook->all->failures += !!delivery->err;
	if (!hook->config)
		return;
	if (delivery->err &&
	    (delivery->err != -EAGAIN || strcmp(hook->failure, delivery->failure) != 0))
		log_warning("hook %s: %s", hook->config->name, delivery->failure);
	if (!delivery->err && *hook->failure)
		log_info("hook %s works again", hook->config->name);
	text_copy(hook->failure, sizeof(hook->failure), delivery->failure);
}

static void finish_delivery(struct job *job)
{
	struct delivery *delivery = (struct delivery *)job;
	struct hook *hook = delivery->hook;

	note_outcome(hook, delivery);
	if (!delivery->err)
		hook__end_backoff(hook);
	if (delivery->entry) {
		hook->outbox.sending = NULL;
		if (delivery->err == -EAGAIN && hook->config) {
			back_off(hook);
		} else {
			hook->outbox.dropped += !!delivery->err;
			outbox__remove(&hook->outbox, delivery->entry);
		}
	}
	if (delivery->tested)
		delivery->tested(delivery->context, delivery->err ? delivery->failure : NULL);
	free_delivery(delivery);
	hook__resume(hook);
}

/* It releases `body`. `purpose` has the fields that say what the delivery is for. */
static int deliver(struct hook *hook, json_t *body, struct delivery purpose)
{
	struct delivery *delivery = malloc(sizeof(*delivery));
	char *text = json_dumps(body, JSON_OUTPUT | JSON_COMPACT);
	int err;

	json_decref(body);
	if (!delivery) {
		free(text);
		return error_no_memory();
	}
	*delivery = purpose;
	delivery->job = (struct job){ run_delivery, finish_delivery, NULL };
	delivery->hook = hook;
	delivery->body = text;
	delivery->receiver = receiver__copy(&hook->config->receiver);
	if (purpose.tested)
		delivery->receiver.timeout = fmin(delivery->receiver.timeout, TEST_TIMEOUT_SECONDS);
	err = text ? worker__submit(hook->worker, &delivery->job) : error_no_memory();
	if (err)
		free_delivery(delivery);
	return err;
}

/* New labels make a new alert, so the one that it replaces is resolved in the same request. */
static void add_alerts(json_t *alerts, const struct hook *hook, const struct entry *entry)
{
	json_t *object = journal_parse(entry->row), *page = json_object_get(object, "page");
	json_t *replaced = json_object_get(object, "replaces");
	double now = clock_seconds(CLOCK_REALTIME);

	json_array_append_new(
		alerts,
		(entry->event == INCIDENT_CLOSE ? alertmanager_resolved : alertmanager_firing)(
			hook->config, page, json_object_get(object, "labels"), now));
	if (replaced && !json_object_get(object, "open"))
		json_array_append_new(alerts,
				      alertmanager_resolved(hook->config, page, replaced, now));
	json_decref(object);
}

static json_t *body_of(const struct hook *hook, const struct entry *entry)
{
	json_t *object, *body;

	if (is_alertmanager(hook)) {
		body = json_array();
		add_alerts(body, hook, entry);
		return body;
	}
	object = journal_parse(entry->row);
	body = json_incref(json_object_get(object, "page"));
	json_decref(object);
	return body;
}

/* Alertmanager forgets its alerts when it restarts, and times out those that are not repeated. */
static void refresh(struct hook *hook)
{
	json_t *alerts = json_array();

	hook->refresh_due = false;
	for (const struct entry *open = hook->outbox.open; open; open = open->next)
		add_alerts(alerts, hook, open);
	deliver(hook, alerts, (struct delivery){ 0 });
}

void hook__resume(struct hook *hook)
{
	const struct entry *first = hook->outbox.waiting;

	if (!hook->config || worker__backlog(hook->worker) || evtimer_pending(hook->retry, NULL))
		return;
	if (first) {
		if (deliver(hook, body_of(hook, first), (struct delivery){ .entry = first }))
			back_off(hook);
		else
			hook->outbox.sending = first;
	} else if (hook->outbox.open && is_alertmanager(hook)) {
		struct timeval period = timeval_of(hook->config->refresh);

		if (hook->refresh_due)
			refresh(hook);
		if (!evtimer_pending(hook->refresh, NULL))
			evtimer_add(hook->refresh, &period);
	}
}

static void on_retry(evutil_socket_t fd, short what, void *hook)
{
	(void)fd, (void)what;
	hook__resume(hook);
}

static void on_refresh(evutil_socket_t fd, short what, void *context)
{
	struct hook *hook = context;

	(void)fd, (void)what;
	hook->refresh_due = hook->outbox.open;
	hook__resume(hook);
}

struct hook *hook__new(struct event_base *events, const struct journal *journal,
		       struct hook_totals *all)
{
	struct hook *hook = calloc(1, sizeof(*hook));

	if (!hook)
		return NULL;
	hook->outbox.journal = journal;
	hook->all = all;
	hook->worker = worker__new(events, "hook", 0);
	hook->retry = evtimer_new(events, on_retry, hook);
	hook->refresh = evtimer_new(events, on_refresh, hook);
	if (hook->worker && hook->retry && hook->refresh)
		return hook;
	hook__free(hook);
	return NULL;
}

/* A delivery that is stuck uses nothing of the hook's until it finishes, which it then never does.
 */
void hook__free(struct hook *hook)
{
	worker__free(hook->worker);
	if (hook->retry)
		event_free(hook->retry);
	if (hook->refresh)
		event_free(hook->refresh);
	hook->outbox.sending = NULL;
	outbox__clear(&hook->outbox, false);
	free(hook);
}

void hook__configure(struct hook *hook, const struct hook_config *config)
{
	if (!config && hook->config && hook->outbox.waiting)
		log_warning("hook %s was removed with %zu events undelivered", hook->config->name,
			    outbox__count(&hook->outbox));
	if (!config)
		outbox__clear(&hook->outbox, true);
	hook->config = config;
	hook__end_backoff(hook);
}

void hook__tell(struct hook *hook, json_t *page, bool names_in_labels, double now)
{
	if (page)
		outbox__add(&hook->outbox, hook->config->name, page,
			    alertmanager_labels(hook->config, page, names_in_labels), now);
	json_decref(page);
}

int hook__test(struct hook *hook, json_t *page, hook_tested *done, void *context)
{
	json_t *labels = alertmanager_labels(hook->config, page, false);
	json_t *body =
		is_alertmanager(hook)
			? json_pack("[o]", alertmanager_firing(hook->config, page, labels,
							       json_number_at(page, "start")))
			: json_incref(page);

	json_decref(labels);
	return deliver(hook, body, (struct delivery){ .tested = done, .context = context });
}

/* An alert that is not refreshed expires, so a refresh that failed waits like an event. */
size_t hook__waiting(const struct hook *hook)
{
	return outbox__count(&hook->outbox)
		       ?: is_alertmanager(hook) && hook->outbox.open && *hook->failure;
}

json_t *hook__to_json(const struct hook *hook)
{
	const struct hook_config *config = hook->config;
	const struct filter *filter = &config->filter;

	return json_pack("{ss ss sO ss? ss? ss? ss so sI sI sI sI so}", "name", config->name,
			 "kind", receiver_kind_names[config->receiver.kind], "receiver",
			 config->receiver.name, "fault", filter->fault, "place", filter->place,
			 "service", filter->service, "severity", severity_name(filter->severity),
			 "min_duration_s", json_measure(config->min_duration), "runs",
			 (json_int_t)hook->own.runs, "failures", (json_int_t)hook->own.failures,
			 "waiting", (json_int_t)hook__waiting(hook), "dropped",
			 (json_int_t)hook->outbox.dropped, "failure",
			 json_text(*hook->failure ? hook->failure : NULL));
}
