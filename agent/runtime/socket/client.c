#include "agent/runtime/socket/client.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/runtime/socket/routes.h"
#include "agent/runtime/socket/sockets.h"
#include "util/error.h"

#define TIMEOUT_SECONDS 10
#define READ_BYTES 65536
#define LARGEST_ANSWER_BYTES (256 << 20)

static int explain(int code, const char *socket)
{
	if (code == ENOENT || code == ECONNREFUSED)
		return error_set(
			ECONNREFUSED,
			"no agent is running at %s: start one with 'sudo stalldx agent run' "
			"or 'systemctl start stalldx', or use 'sudo stalldx diagnose', "
			"which needs none",
			socket);
	if (code == EACCES)
		return error_set(code,
				 "no permission to use the agent at %s: use sudo, or join "
				 "the group " SOCKET_GROUP,
				 socket);
	if (code == EAGAIN)
		return error_set(ETIMEDOUT, "the agent at %s did not answer within %d s", socket,
				 TIMEOUT_SECONDS);
	return error_set(code, "cannot talk to the agent at %s: %s", socket, strerror(code));
}

static int send_request(int fd, const char *route, const char *body)
{
	char *request;
	int length = asprintf(&request, "POST %s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n%s", route,
			      strlen(body), body);
	int err;

	if (length < 0)
		return -ENOMEM;
	/* One that is this small fits the socket's buffer whole. */
	err = strlen(body) > REQUEST_BODY_MAX		     ? -EMSGSIZE
	      : send(fd, request, length, MSG_NOSIGNAL) >= 0 ? 0
							     : -errno;
	free(request);
	return err;
}

static int receive(int fd, struct bytes *answer)
{
	bytes__clear(answer);
	while (answer->size < LARGEST_ANSWER_BYTES) {
		uint8_t *room = bytes__extend(answer, READ_BYTES);
		ssize_t received;

		if (!room)
			return -ENOMEM;
		received = TEMP_FAILURE_RETRY(read(fd, room, READ_BYTES));
		answer->size -= READ_BYTES - (received > 0 ? received : 0);
		if (received <= 0)
			return received ? -errno : 0;
	}
	return -EMSGSIZE;
}

/* The agent hangs up on a client that stalls, and part of a page would pass for the last one. */
static bool is_cut_short(const struct bytes *answer, const uint8_t *headers_end)
{
	static const char header[] = "\r\nContent-Length: ";
	size_t headers_size = headers_end - answer->data;
	const char *found = memmem(answer->data, headers_size, header, strlen(header));

	return found &&
	       strtoull(found + strlen(header), NULL, 10) > answer->size - headers_size - 4;
}

/* Leave only the body. */
static int unwrap(struct bytes *answer, const char *socket)
{
	static const char success[] = "HTTP/1.0 200";
	const uint8_t *end = memmem(answer->data, answer->size, "\r\n\r\n", 4);
	const char *message;
	json_t *failure;
	bool succeeded;
	int err;

	if (!end)
		return explain(EPROTO, socket);
	if (is_cut_short(answer, end))
		return explain(ECONNRESET, socket);
	succeeded = !strncmp((const char *)answer->data, success, strlen(success));
	answer->size -= end + 4 - answer->data;
	memmove(answer->data, end + 4, answer->size);
	if (succeeded)
		return 0;
	failure = json_loadb((const char *)answer->data, answer->size, 0, NULL);
	message = json_string_value(json_object_get(failure, "error"));
	err = message ? error_set(EIO, "%s", message) : explain(EPROTO, socket);
	json_decref(failure);
	return err;
}

int client_fetch(const char *socket, const char *route, json_t *parameters, struct bytes *body)
{
	char *text = parameters ? json_dumps(parameters, JSON_COMPACT) : NULL;
	int fd, err;

	json_decref(parameters);
	socket = socket ?: SOCKET_DEFAULT;
	fd = socket_connect(socket, SOCK_STREAM, TIMEOUT_SECONDS);
	err = fd < 0 ? fd : send_request(fd, route, text ?: "") ?: receive(fd, body);
	free(text);
	if (fd >= 0)
		close(fd);
	return err ? explain(-err, socket) : unwrap(body, socket);
}

json_t *client_request(const char *socket, const char *route, json_t *parameters)
{
	struct bytes body = { 0 };
	json_t *answer = NULL;

	if (!client_fetch(socket, route, parameters, &body)) {
		answer = json_loadb((const char *)body.data, body.size, JSON_DECODE_ANY, NULL);
		if (!answer)
			explain(EPROTO, socket ?: SOCKET_DEFAULT);
	}
	bytes__release(&body);
	return answer;
}
