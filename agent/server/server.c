#include "agent/server/server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/base/error.h"

#define CONNECTIONS_MAX 256
#define HEADERS_MAX 8192
#define IDLE_SECONDS 30

/* libevent does not say when a connection ends; by then its descriptor is closed or reused. */
struct connection {
	int fd;
	ino_t inode;
};

struct server {
	struct evhttp *http;
	request_handler handle;
	void *context;
	struct bufferevent *newcomer; /* held only until it has its descriptor */
	struct event *arrival;
	struct connection connections[CONNECTIONS_MAX]; /* oldest first; some have ended */
	size_t connection_count;
};

static ino_t socket_inode(int fd)
{
	struct stat status;

	return fstat(fd, &status) || !S_ISSOCK(status.st_mode) ? 0 : status.st_ino;
}

/* Refusing the newest instead of hanging up on the oldest would let idle clients lock others out.
 */
static void make_room(struct server *server)
{
	struct connection *connections = server->connections;
	size_t kept = 0;

	for (size_t i = 0; i < server->connection_count; i++)
		if (socket_inode(connections[i].fd) == connections[i].inode)
			connections[kept++] = connections[i];
	if (kept == CONNECTIONS_MAX) {
		shutdown(connections->fd, SHUT_RDWR);
		memmove(connections, connections + 1, --kept * sizeof(*connections));
	}
	server->connection_count = kept;
}

static void enrol_newcomer(int unused, short what, void *context)
{
	struct server *server = context;
	struct connection connection;

	(void)unused, (void)what;
	if (!server->newcomer)
		return;
	connection.fd = bufferevent_getfd(server->newcomer);
	connection.inode = socket_inode(connection.fd);
	bufferevent_decref(server->newcomer);
	server->newcomer = NULL;
	if (server->connection_count == CONNECTIONS_MAX)
		make_room(server);
	if (connection.inode)
		server->connections[server->connection_count++] = connection;
}

static struct bufferevent *admit(struct event_base *events, void *context)
{
	struct server *server = context;

	enrol_newcomer(-1, 0, server);
	server->newcomer = bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);
	if (!server->newcomer)
		return NULL;
	/* Without this, requests sent ahead of their answers would be buffered without limit. */
	bufferevent_setwatermark(server->newcomer, EV_READ, 0, HEADERS_MAX + REQUEST_BODY_MAX);
	bufferevent_incref(server->newcomer);
	event_active(server->arrival, 0, 0);
	return server->newcomer;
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
		*server = (struct server){ evhttp_new(events), handle, context,
					   .arrival = event_new(events, -1, 0, enrol_newcomer,
								server) };
	if (!server || !server->http || !server->arrival || !listener ||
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
	enrol_newcomer(-1, 0, server);
	if (server->arrival)
		event_free(server->arrival);
	if (server->http)
		evhttp_free(server->http);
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
