#include "agent/daemon/http/connections.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>

#define CONNECTIONS_MAX 256
#define UNSENT_BYTES_MAX (8 << 20)
#define UNPARSED_BYTES_MAX (REQUEST_HEADERS_MAX + REQUEST_BODY_MAX)
/* The kernel doubles it. Left alone, it would let a TCP socket's buffers grow to megabytes. */
#define SOCKET_BUFFER_BYTES (32 << 10)

/*
 * libevent limits a request's bytes, but keeps each header in three allocations, and each chunk
 * that comes alone in a buffer of its own. These costs are added for each piece that it parses.
 */
#define PIECE_COST 64
#define LONE_PIECE_COST 1024
#define REQUEST_COST_MAX (40 << 10)

struct connection {
	struct connections *all;
	struct bufferevent *stream;
	size_t request_cost;
	bool hung_up;
	TAILQ_ENTRY(connection) link;
};

struct connections {
	TAILQ_HEAD(, connection) list; /* the one that has been stalled for longest is first */
	size_t open_count;	       /* of those not hung up on */
	size_t unsent_bytes;
	struct connection *newcomer; /* it has no descriptor yet */
	struct event *arrival;
};

static size_t unsent_bytes(const struct connection *connection)
{
	return evbuffer_get_length(bufferevent_get_output(connection->stream));
}

static void discard(struct evbuffer *buffer)
{
	evbuffer_drain(buffer, evbuffer_get_length(buffer));
}

static void discard_unsent(struct connection *connection)
{
	struct evbuffer *output = bufferevent_get_output(connection->stream);

	evbuffer_unfreeze(output, true);
	discard(output);
	evbuffer_freeze(output, true);
}

/* The buffers go at once. libevent frees the rest when it finds the socket shut. */
static void hang_up(struct connection *connection)
{
	connection->all->open_count -= !connection->hung_up;
	connection->hung_up = true;
	shutdown(bufferevent_getfd(connection->stream), SHUT_RDWR);
	discard(bufferevent_get_input(connection->stream));
	discard_unsent(connection);
}

static void refuse_request(struct connection *connection)
{
	static const char answer[] = "HTTP/1.1 413 Request Entity Too Large\r\n"
				     "Connection: close\r\nContent-Length: 0\r\n\r\n";

	if (!unsent_bytes(connection))
		send(bufferevent_getfd(connection->stream), answer, sizeof(answer) - 1,
		     MSG_NOSIGNAL | MSG_DONTWAIT);
	hang_up(connection);
}

static void note_progress(struct connection *connection)
{
	TAILQ_REMOVE(&connection->all->list, connection, link);
	TAILQ_INSERT_TAIL(&connection->all->list, connection, link);
}

/* libevent has no limit for the line before a chunk, and would wait for its end for ever. */
static bool holds_endless_line(struct evbuffer *input)
{
	return evbuffer_get_length(input) >= UNPARSED_BYTES_MAX &&
	       evbuffer_search_eol(input, NULL, NULL, EVBUFFER_EOL_LF).pos < 0;
}

static void input_changed(struct evbuffer *input, const struct evbuffer_cb_info *change,
			  void *context)
{
	struct connection *connection = context;

	if (connection->hung_up) {
		discard(input);
		return;
	}
	if (change->n_deleted)
		connection->request_cost +=
			change->n_deleted +
			(evbuffer_get_length(input) ? PIECE_COST : LONE_PIECE_COST);
	if (connection->request_cost > REQUEST_COST_MAX || holds_endless_line(input))
		refuse_request(connection);
}

/* The newest answer is always kept, so clients that do not read lock nobody out. */
static void make_room_for_answer(struct connection *newest)
{
	struct connections *all = newest->all;

	for (struct connection *each = TAILQ_FIRST(&all->list);
	     each && all->unsent_bytes > UNSENT_BYTES_MAX; each = TAILQ_NEXT(each, link))
		if (each != newest && unsent_bytes(each))
			hang_up(each);
}

static void output_changed(struct evbuffer *output, const struct evbuffer_cb_info *change,
			   void *context)
{
	struct connection *connection = context;

	(void)output;
	connection->all->unsent_bytes += change->n_added - change->n_deleted;
	if (!connection->hung_up)
		note_progress(connection);
	if (change->n_added)
		make_room_for_answer(connection);
}

/* Refusing the newest instead would let idle clients lock others out. */
static void make_room_for_connection(struct connections *all)
{
	for (struct connection *each = TAILQ_FIRST(&all->list);
	     each && all->open_count > CONNECTIONS_MAX; each = TAILQ_NEXT(each, link))
		hang_up(each);
}

static void release(struct connection *connection)
{
	evbuffer_remove_cb(bufferevent_get_input(connection->stream), input_changed, connection);
	evbuffer_remove_cb(bufferevent_get_output(connection->stream), output_changed, connection);
	bufferevent_decref(connection->stream);
	free(connection);
}

static void forget(struct evhttp_connection *closed, void *context)
{
	struct connection *connection = context;
	struct connections *all = connection->all;

	(void)closed;
	TAILQ_REMOVE(&all->list, connection, link);
	all->open_count -= !connection->hung_up;
	all->unsent_bytes -= unsent_bytes(connection);
	release(connection);
}

static bool watch_buffers(struct connection *connection)
{
	struct bufferevent *stream = connection->stream;
	int fd = bufferevent_getfd(stream), bytes = SOCKET_BUFFER_BYTES;

	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof(bytes));
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof(bytes));
	/* Requests that are sent ahead of their answers wait in the client. */
	bufferevent_setwatermark(stream, EV_READ, 0, UNPARSED_BYTES_MAX);
	return evbuffer_add_cb(bufferevent_get_input(stream), input_changed, connection) &&
	       evbuffer_add_cb(bufferevent_get_output(stream), output_changed, connection);
}

static void enrol_newcomer(int unused, short what, void *context)
{
	struct connections *all = context;
	struct connection *connection = all->newcomer;
	void *http_connection = NULL;

	(void)unused, (void)what;
	if (!connection)
		return;
	all->newcomer = NULL;
	/* Before its first request, libevent 2.1 shows a connection only as this argument. */
	bufferevent_getcb(connection->stream, NULL, NULL, NULL, &http_connection);
	if (!http_connection) {
		release(connection);
		return;
	}
	evhttp_connection_set_closecb(http_connection, forget, connection);
	TAILQ_INSERT_TAIL(&all->list, connection, link);
	all->open_count++;
	if (!watch_buffers(connection))
		hang_up(connection);
	make_room_for_connection(all);
}

static struct bufferevent *admit(struct event_base *events, void *context)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	struct connections *all = context;

	enrol_newcomer(-1, 0, all);
	if (connection)
		connection->stream = bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);
	if (!connection || !connection->stream) {
		free(connection);
		return NULL;
	}
	connection->all = all;
	bufferevent_incref(connection->stream);
	all->newcomer = connection;
	event_active(all->arrival, 0, 0);
	return connection->stream;
}

struct connections *connections__new(struct event_base *events, struct evhttp *http)
{
	struct connections *all = calloc(1, sizeof(*all));

	if (all)
		all->arrival = event_new(events, -1, 0, enrol_newcomer, all);
	if (!all || !all->arrival) {
		free(all);
		return NULL;
	}
	TAILQ_INIT(&all->list);
	evhttp_set_max_headers_size(http, REQUEST_HEADERS_MAX);
	evhttp_set_max_body_size(http, REQUEST_BODY_MAX);
	evhttp_set_bevcb(http, admit, all);
	return all;
}

void connections__free(struct connections *all)
{
	if (!all)
		return;
	if (all->newcomer)
		release(all->newcomer);
	event_free(all->arrival);
	free(all);
}

void connections__note_request(struct connections *all, struct evhttp_request *request)
{
	struct bufferevent *stream =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
	struct connection *each = TAILQ_FIRST(&all->list);

	while (each && each->stream != stream)
		each = TAILQ_NEXT(each, link);
	if (each) {
		each->request_cost = 0;
		note_progress(each);
	}
}
