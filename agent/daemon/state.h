/* The running agent, as the files of the daemon share it. Only the event loop touches it. */
#pragma once

#include <sys/stat.h>

#include "agent/daemon/extension.h"
#include "agent/daemon/process/privileges.h"
#include "agent/daemon/process/supervisor.h"
#include "agent/daemon/settings.h"
#include "agent/daemon/tasks/archive.h"
#include "agent/daemon/tasks/hook.h"
#include "agent/daemon/tasks/sampling.h"
#include "agent/history/incident.h"
#include "agent/server/latency.h"
#include "model/base/error.h"

struct agent {
	const struct agent_options *options;
	struct settings settings;
	char *state, *socket; /* as of the start, whatever a reload says */
	int state_lock;
	struct stat state_identity;
	char host[65];
	double started;
	bool memory_locked;
	struct needs needs;
	struct supervisor supervisor;

	struct event_base *events;
	struct event *signals[3], *watchdog;
	struct server *local, *remote;
	struct monitor *monitor;
	struct collector_status collectors[COLLECTOR_COUNT];
	const struct judge *judge;
	struct sampling *sampling;
	struct archive *archive;
	struct hook hook;

	struct worker *reloader;
	bool reload_again;
	size_t reloads, reload_failures;
	char reload_failure[ERROR_MESSAGE_MAX]; /* of the last one; empty if it worked */

	const struct observation *latest;
	double latest_at; /* monotonic; before the first sample, when sampling began */
	uint64_t samples, missed, gaps, incidents;
	double tick_seconds;
	struct latencies latencies;
	struct incident incident;

	/* What extensions gave for the sample being observed. */
	struct extra *extras;
	size_t extra_count, extra_capacity;
	json_t *remarks;
	int held;
};

extern const struct extension *const extensions[]; /* ends with NULL */

/* Over the extensions that have `member`, as `*each`. */
#define FOR_EACH_EXTENSION(member)                                            \
	for (const struct extension *const *each = extensions; *each; each++) \
		if ((*each)->member)

/* Call a member of each extension that has it. */
#define CALL_EXTENSIONS(member, ...) FOR_EACH_EXTENSION(member)(*each)->member(__VA_ARGS__)

/* Serve TCP at this address from now on, or nowhere if it is NULL. A failure changes nothing. */
int agent__listen(struct agent *agent, const char *address);

/* observe.c */
void agent__observe(void *context, const struct observation *observation);
void agent__close_incident(struct agent *agent);
json_t *agent__open_incident(struct agent *agent); /* NULL if there is none */
bool agent__is_sampling(const struct agent *agent);

/* reload.c */
void agent__reload(struct agent *agent);

/* answers/ */
void agent__answer_local(void *context, struct evhttp_request *request, const char *path);
void agent__answer_remote(void *context, struct evhttp_request *request, const char *path);
json_t *agent__status(struct agent *agent);
void agent__write_metrics(struct agent *agent, struct exposition *out);
