#include "agent/server/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "model/base/error.h"

#define CONNECTIONS_MAX 256
#define HEADERS_MAX 8192
#define IDLE_SECONDS 30

struct server {
	struct evhttp *http;
	request_handler handle;
	void *context;
	struct bufferevent *connections[CONNECTIONS_MAX]; /* oldest first; we hold a reference */
	size_t connection_count;
};

/* libevent does not say when a connection ends, but it clears the callbacks. */
static void forget_ended(struct server *server)
{
	size_t kept = 0;

	for (size_t i = 0; i < server->connection_count; i++) {
		bufferevent_event_cb on_event;

		bufferevent_getcb(server->connections[i], NULL, NULL, &on_event, NULL);
		if (on_event)
			server->connections[kept++] = server->connections[i];
		else
			bufferevent_decref(server->connections[i]);
	}
	server->connection_count = kept;
}

/* Refusing the newest instead would let idle clients lock a scraper out. */
static void hang_up_on_oldest(struct server *server)
{
	shutdown(bufferevent_getfd(server->connections[0]), SHUT_RDWR);
	bufferevent_decref(server->connections[0]);
	memmove(server->connections, server->connections + 1,
		--server->connection_count * sizeof(*server->connections));
}

static struct bufferevent *admit(struct event_base *events, void *context)
{
	struct bufferevent *connection = bufferevent_socket_new(events, -1, 0);
	struct server *server = context;

	if (!connection)
		return NULL;
	forget_ended(server);
	if (server->connection_count == CONNECTIONS_MAX)
		hang_up_on_oldest(server);
	/* Without this, requests sent ahead of their answers would be buffered without limit. */
	bufferevent_setwatermark(connection, EV_READ, 0, HEADERS_MAX + REQUEST_BODY_MAX);
	bufferevent_incref(connection);
	server->connections[server->connection_count++] = connection;
	return connection;
}

static void dispatch(struct evhttp_request *request, void *context)
{
	const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
	struct server *server = context;

	server->handle(server->context, request, path ?: "");
}

struct server *server__new(struct event_base *events, int fd, bool writable, request_handler handle,
			   void *context)
{
	struct server *server = calloc(1, sizeof(*server));
	struct evconnlistener *listener = evconnlistener_new(
		events, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);

	if (server)
		*server = (struct server){ evhttp_new(events), handle, context, {}, 0 };
	if (!server || !server->http || !listener ||
	    !evhttp_bind_listener(server->http, listener)) {
		if (listener)
			evconnlistener_free(listener);
		else
			close(fd);
		server__free(server);
		error_no_memory();
		return NULL;
	}
	evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD |
							 (writable ? EVHTTP_REQ_POST : 0));
	evhttp_set_max_headers_size(server->http, HEADERS_MAX);
	evhttp_set_max_body_size(server->http, REQUEST_BODY_MAX);
	evhttp_set_timeout(server->http, IDLE_SECONDS);
	evhttp_set_bevcb(server->http, admit, server);
	evhttp_set_gencb(server->http, dispatch, server);
	return server;
}

void server__free(struct server *server)
{
	if (!server)
		return;
	if (server->http)
		evhttp_free(server->http);
	forget_ended(server);
	free(server);
}

json_t *request_parameters(struct evhttp_request *request)
{
	struct evbuffer *body = evhttp_request_get_input_buffer(request);
	size_t size = evbuffer_get_length(body);
	json_t *parameters =
		size ? json_loadb((const char *)evbuffer_pullup(body, -1), size, 0, NULL)
		     : json_object();

	if (json_is_object(parameters))
		return parameters;
	json_decref(parameters);
	error_set(EINVAL, "the body of a request must be a JSON object");
	return NULL;
}

void reply(struct evhttp_request *request, int status, const char *type, const void *data,
	   size_t size)
{
	struct evbuffer *body = evhttp_request_get_output_buffer(request);

	evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
	if (size)
		evbuffer_add(body, data, size);
	/* libevent 2.1 would send the body. */
	if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
		evbuffer_drain(body, evbuffer_get_length(body));
	evhttp_send_reply(request, status, NULL, NULL);
}

static int append(const char *text, size_t size, void *body)
{
	return evbuffer_add(body, text, size);
}

static void send_json(struct evhttp_request *request, int status, json_t *value)
{
	json_dump_callback(value, append, evhttp_request_get_output_buffer(request),
			   JSON_OUTPUT | JSON_COMPACT);
	json_decref(value);
	reply(request, status, "application/json", "\n", 1);
}

void reply_error(struct evhttp_request *request, int status)
{
	send_json(request, status, json_pack("{so}", "error", json_text(error_message())));
}

void reply_json(struct evhttp_request *request, json_t *value)
{
	if (value)
		send_json(request, HTTP_OK, value);
	else
		reply_error(request, HTTP_BADREQUEST);
}
