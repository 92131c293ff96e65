#include "agent/server/routes.h"

#include <event2/http.h>
#include <string.h>

#include "agent/daemon/state.h"
#include "agent/server/server.h"
#include "model/base/array.h"

static void answer_metrics(struct agent *agent, struct evhttp_request *request)
{
	agent__write_metrics(
		agent, &(struct exposition){ .text = evhttp_request_get_output_buffer(request) });
	reply(request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", NULL, 0);
}

static void answer_health(struct agent *agent, struct evhttp_request *request)
{
	bool healthy = agent__is_sampling(agent);
	const char *text = healthy ? "ok\n" : "no sample is being taken\n";

	reply(request, healthy ? HTTP_OK : HTTP_SERVUNAVAIL, "text/plain", text, strlen(text));
}

static void answer_unknown(struct evhttp_request *request)
{
	error_set(ENOENT, "this agent has no such route here");
	reply_error(request, HTTP_NOTFOUND);
}

static bool answer_public(struct agent *agent, struct evhttp_request *request, const char *path)
{
	if (!strcmp(path, ROUTE_METRICS))
		answer_metrics(agent, request);
	else if (!strcmp(path, ROUTE_HEALTH))
		answer_health(agent, request);
	else
		return false;
	return true;
}

void agent__answer_remote(void *context, struct evhttp_request *request, const char *path)
{
	struct agent *agent = context;

	sampling__deliver(agent->sampling);
	if (!answer_public(agent, request, path))
		answer_unknown(request);
}

static json_t *answer_status(struct agent *agent, const json_t *parameters)
{
	(void)parameters;
	return agent__status(agent);
}

static json_t *answer_pending_incidents(struct agent *agent, const json_t *parameters)
{
	json_t *records = archive__pending_incidents(agent->archive);

	(void)parameters;
	if (agent->incident.open)
		json_array_append_new(records, agent__open_incident(agent));
	return records;
}

static void answer_pending(struct agent *agent, struct evhttp_request *request)
{
	struct bytes frames = { 0 };

	if (archive__pending_frames(agent->archive, &frames))
		reply_error(request, HTTP_SERVUNAVAIL);
	else
		reply(request, HTTP_OK, "application/octet-stream", frames.data, frames.size);
	bytes__release(&frames);
}

static const struct route *find_in(const struct route *route, const char *path)
{
	while (route->path && strcmp(route->path, path) != 0)
		route++;
	return route->path ? route : NULL;
}

static const struct route *find_route(const char *path)
{
	static const struct route own[] = {
		{ ROUTE_STATUS, answer_status },
		{ ROUTE_PENDING_INCIDENTS, answer_pending_incidents },
		{ 0 },
	};
	const struct route *route = find_in(own, path);

	FOR_EACH_EXTENSION(routes)
	route = route ?: find_in((*each)->routes, path);
	return route;
}

static store_reader find_reader(const char *path)
{
	static const struct {
		const char *path;
		store_reader read;
	} readers[] = {
		{ ROUTE_SUMMARY, store__read_summary },
		{ ROUTE_CHUNKS, store__read_chunks },
		{ ROUTE_INCIDENTS, store__read_incidents },
	};

	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		if (!strcmp(readers[i].path, path))
			return readers[i].read;
	return NULL;
}

void agent__answer_local(void *context, struct evhttp_request *request, const char *path)
{
	json_t *parameters = request_parameters(request);
	const struct route *route = find_route(path);
	store_reader read = find_reader(path);
	struct agent *agent = context;

	sampling__deliver(agent->sampling);
	if (!parameters)
		reply_error(request, HTTP_BADREQUEST);
	else if (route)
		reply_json(request, route->answer(agent, parameters));
	else if (read)
		archive__read(agent->archive, request, read, parameters);
	else if (!strcmp(path, ROUTE_ANNOTATE))
		archive__annotate(agent->archive, request, parameters);
	else if (!strcmp(path, ROUTE_PENDING))
		answer_pending(agent, request);
	else if (!answer_public(agent, request, path))
		answer_unknown(request);
	json_decref(parameters);
}
