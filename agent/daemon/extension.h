/*
 * How a feature joins the running agent. Each file agent/extensions/NAME.c defines
 * `const struct extension NAME_extension`, and the build finds it.
 *
 * Everything here runs on the event loop unless it says otherwise. The loop also serves /metrics,
 * so work that may wait for a disk belongs on a worker (agent/daemon/worker.h).
 */
#pragma once

#include "agent/daemon/config_file.h"
#include "agent/monitor.h"
#include "agent/server/exposition.h"

struct agent;
struct event_base;

/* What the Unix socket answers at one path. */
struct route {
	const char *path;
	/* `parameters` is an object. NULL sends the current error message to the client. */
	json_t *(*answer)(struct agent *agent, const json_t *parameters);
};

/* Every member is optional. */
struct extension {
	const char *section; /* the kind of config section that it reads: "slo" for [slo NAME] */

	/*
	 * At the start and at each reload: check the config and build settings from it, changing
	 * nothing that is in force. It runs on another thread, and may read files. If every
	 * extension accepts the config, apply() takes the settings over; otherwise discard() does.
	 */
	int (*prepare)(const struct config_file *file, void **settings);
	void (*discard)(void *settings);
	/* The first call comes before capabilities are dropped. */
	void (*apply)(struct agent *agent, void *settings);

	/* After capabilities are dropped and before the first sample. A failure stops the agent. */
	int (*start)(struct agent *agent);
	/* Also called if the agent failed before apply() or start(). */
	void (*stop)(struct agent *agent);

	/*
	 * Each sample, before it is stored and before incidents take it into account. Calm samples
	 * may come a few at a time, unless the config has an extension's section.
	 */
	void (*observe)(struct agent *agent, const struct observation *observation);

	/* Add keys to an incident: as it opens, each time that it is saved, and as it closes. */
	void (*describe_incident)(struct agent *agent, json_t *incident);
	void (*describe_status)(struct agent *agent, json_t *status);
	void (*write_metrics)(struct agent *agent, struct exposition *out);

	const struct route *routes; /* ends with an empty entry */
};

struct event_base *agent__events(const struct agent *agent);
const char *agent__state_directory(const struct agent *agent);
double agent__interval(const struct agent *agent);

/* The newest observation, good until the loop runs again. NULL, with an error, before the first. */
const struct observation *agent__latest(const struct agent *agent);

/* For judge__explain(). Good until the loop runs again. */
const struct judge *agent__judge(const struct agent *agent);

/* A collector's name and BPF object, and its failure as of the newest observation. */
struct collector_status agent__collector(const struct agent *agent, enum collector_id id);

/* Store a number with the sample being observed, or else with the next. Exports get a column. */
void agent__store_extra(struct agent *agent, const char *name, double value);

/* The same for a JSON value, which is released. Readers find it in the moment's remarks. */
void agent__store_remark(struct agent *agent, const char *name, json_t *value);

/* In observe(): this sample belongs to an incident even if no fault holds. */
void agent__hold_incident(struct agent *agent, enum severity severity);

/* In the first apply(): do not drop this capability (a CAP_ constant), if it is held. */
void agent__keep_capability(struct agent *agent, int capability);
