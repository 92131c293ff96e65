#include "agent/daemon/alerts/pager.h"

#include <stdlib.h>
#include <string.h>

#include "agent/runtime/log.h"
#include "util/duration.h"

/* Hooks take turns while they drain, so that a dead one holds up no other. */
#define DRAINING_TURN_SECONDS 0.01

static struct hook *find_hook(const struct pager *pager, const char *name)
{
	pager__for_each_hook(pager, hook)
		if (!strcmp(hook->config->name, name))
			return hook;
	return NULL;
}

static const struct hook_config *find_config(const struct alert_config *config, const char *name)
{
	for (size_t i = 0; i < config->hook_count; i++)
		if (!strcmp(config->hooks[i].name, name))
			return &config->hooks[i];
	return NULL;
}

/* A hook that is removed in the middle of a delivery is freed at the next reload. */
void pager__configure(struct pager *pager, const struct alert_config *config, double interval,
		      double now)
{
	struct hook **link = &pager->hooks;

	mutes__configure(&pager->mutes, config, now);
	pager->mutes.silences.journal = &pager->journal;
	pager->interval = interval;
	for (struct hook *hook; (hook = *link);) {
		hook__configure(hook,
				hook->config ? find_config(config, hook->config->name) : NULL);
		if (hook->config || worker__backlog(hook->worker)) {
			link = &hook->next;
		} else {
			*link = hook->next;
			hook__free(hook);
		}
	}
	for (const struct hook_config *each = config->hooks;
	     each < config->hooks + config->hook_count; each++) {
		if (find_hook(pager, each->name))
			continue;
		*link = hook__new(pager->events, &pager->journal, &pager->totals);
		if (!*link) {
			log_warning("hook %s is off, for lack of memory or descriptors",
				    each->name);
			continue;
		}
		hook__configure(*link, each);
		link = &(*link)->next;
	}
	pager__resume(pager);
}

static void tell(struct pager *pager, struct hook *hook, const json_t *incident,
		 enum incident_event event, const char *reason, double now)
{
	hook__tell(hook, page_new(&pager->origin, incident, incident_event_name(event), reason),
		   pager->mutes.config->names_in_labels, now);
}

/* `stored` is the incident as the history last had it, if that is known. */
static void close_left_open(struct pager *pager, struct hook *hook, const json_t *stored)
{
	const struct entry *open;

	while ((open = hook->outbox.open) && open->restored) {
		json_t *object = journal_parse(open->row), *each;
		json_t *incident = json_object_get(object, "page");
		size_t i;

		if (!incident)
			return;
		json_object_set(incident, "end", json_object_get(incident, "last"));
		json_array_foreach(stored, i, each)
			if (incident_id(each) == open->incident)
				incident = each;
		tell(pager, hook, incident, INCIDENT_CLOSE, "agent_stopped", NAN);
		json_decref(object);
		if (hook->outbox.open == open)
			return;
	}
}

void pager__restore(struct pager *pager, const json_t *rows)
{
	json_t *stored, *row;
	size_t i;

	/* The hooks may be gone, and their rows would then pass for those of removed ones. */
	if (pager->stopping)
		return;
	stored = json_array();
	json_array_foreach(rows, i, row) {
		json_t *object = journal_parse(row);
		struct hook *hook = find_hook(pager, json_text_at(object, "hook"));

		/* The store itself adds each incident that was open when the agent was killed. */
		if (json_object_get(object, "event"))
			json_array_append(stored, object);
		if (hook && json_is_object(json_object_get(object, "page")))
			outbox__restore(&hook->outbox, row, object);
		else if (!silences__restore(&pager->mutes.silences, row, object))
			journal__remove(&pager->journal, json_incref(row));
		json_decref(object);
	}
	pager__for_each_hook(pager, hook)
		close_left_open(pager, hook, stored);
	json_decref(stored);
}

static struct watch **find_watch(struct pager *pager, long id)
{
	struct watch **link = &pager->watches;

	while (*link && (*link)->id != id)
		link = &(*link)->next;
	return link;
}

void pager__announce(struct pager *pager, enum incident_event event, const json_t *incident)
{
	struct watch **link = find_watch(pager, incident_id(incident)), *watch = *link;
	const char *reason = pager->stopping ? "agent_stopped" : "ended";

	pager__for_each_hook(pager, hook)
		if (outbox__find_open(&hook->outbox, incident_id(incident)))
			tell(pager, hook, incident, event, event == INCIDENT_CLOSE ? reason : NULL,
			     NAN);
	if (event == INCIDENT_CLOSE && watch) {
		*link = watch->next;
		free(watch);
	}
}

static void review_incident(struct pager *pager, struct watch *watch,
			    const struct incident *incident, double now)
{
	json_t *json = NULL;

	watch__apply_mutes(watch, incident, &pager->mutes, now, pager->interval);
	pager__for_each_hook(pager, hook) {
		const struct entry *open = outbox__find_open(&hook->outbox, incident->id);
		const char *reason =
			open ? watch__reason_to_close(watch, hook->config, open->opened) : NULL;

		if (open ? !reason : !watch__is_due(watch, incident, hook->config))
			continue;
		json = json ?: incident__to_json(incident, true);
		tell(pager, hook, json, open ? INCIDENT_CLOSE : INCIDENT_OPEN, reason, now);
	}
	json_decref(json);
}

/* Watches are in the order in which their incidents opened. */
void pager__review(struct pager *pager, double now)
{
	silences__expire(&pager->mutes.silences, now);
	for (struct watch *watch = pager->watches; watch; watch = watch->next)
		for (const struct incident *each = pager->incidents->open; each; each = each->next)
			if (each->id == watch->id)
				review_incident(pager, watch, each, now);
}

static void add_watch(struct pager *pager, long id)
{
	struct watch **link = &pager->watches, *watch;

	while (*link && (*link)->id < id)
		link = &(*link)->next;
	watch = calloc(1, sizeof(*watch));
	if (watch) {
		*watch = (struct watch){ .next = *link, .id = id };
		*link = watch;
	}
}

void pager__observe(struct pager *pager, const struct record *record, const json_t *violations)
{
	const struct incident *each;
	struct watch *watch;

	for (each = pager->incidents->open; each; each = each->next) {
		if (each->id && !*find_watch(pager, each->id))
			add_watch(pager, each->id);
		if ((watch = *find_watch(pager, each->id)))
			watch__add_sample(watch, each, record, violations,
					  pager->incidents->samples);
	}
	pager__review(pager, record->sample.time);
	counters__begin_sample(&pager->counters, record);
	for (each = pager->incidents->open; each; each = each->next)
		if ((watch = *find_watch(pager, each->id)))
			counters__add_incident(&pager->counters, watch, each,
					       pager->mutes.config->names_in_labels);
	counters__end_sample(&pager->counters, record);
}

void pager__resume(struct pager *pager)
{
	pager__for_each_hook(pager, hook)
		hook__resume(hook);
}

void pager__drain(struct pager *pager)
{
	double began = clock_seconds(CLOCK_MONOTONIC), longest = 0;
	bool busy = true;

	pager__for_each_hook(pager, hook) {
		longest = fmax(longest, hook->config->receiver.timeout);
		/* One that backs off gets a last try. */
		hook__end_backoff(hook);
	}
	pager__resume(pager);
	while (busy && clock_seconds(CLOCK_MONOTONIC) < began + longest + 1) {
		busy = false;
		for (struct hook *hook = pager->hooks; hook; hook = hook->next)
			busy |= !worker__drain(hook->worker, DRAINING_TURN_SECONDS);
	}
	/* What is left waits in the journal for the next start. */
	for (struct hook *hook = pager->hooks; hook; hook = hook->next)
		hook->config = NULL;
}

void pager__release(struct pager *pager)
{
	for (struct hook *hook; (hook = pager->hooks); hook__free(hook))
		pager->hooks = hook->next;
	for (struct watch *watch; (watch = pager->watches); free(watch))
		pager->watches = watch->next;
	mutes__release(&pager->mutes);
	counters__release(&pager->counters);
}
