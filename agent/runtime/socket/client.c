#include "agent/runtime/socket/client.h"

#include <http_parser.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/runtime/socket/routes.h"
#include "agent/runtime/socket/sockets.h"
#include "util/error.h"

#define TIMEOUT_SECONDS 10
#define READ_BYTES 16384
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

static int on_body(http_parser *parser, const char *data, size_t size)
{
	struct bytes *body = parser->data;

	bytes__put(body, data, size);
	return body->failed || body->size > LARGEST_ANSWER_BYTES;
}

static int on_complete(http_parser *parser)
{
	http_parser_pause(parser, 1);
	return 0;
}

/* Returns the answer's status. libevent's client is no use here: before 2.2 it has only TCP. */
static int receive(int fd, struct bytes *body)
{
	const http_parser_settings calls = { .on_body = on_body,
					     .on_message_complete = on_complete };
	http_parser parser = { .data = body };
	char buffer[READ_BYTES];
	ssize_t size;

	http_parser_init(&parser, HTTP_RESPONSE);
	bytes__clear(body);
	do {
		size = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof(buffer)));
		if (size < 0)
			return -errno;
		http_parser_execute(&parser, &calls, buffer, size);
	} while (size && !parser.http_errno);
	if (parser.http_errno == HPE_PAUSED)
		return parser.status_code;
	if (parser.http_errno == HPE_CB_body)
		return body->failed ? -ENOMEM : -EMSGSIZE;
	/* The agent hangs up on a client that stalls, and part of a page must not pass for all. */
	return parser.http_errno == HPE_INVALID_EOF_STATE ? -ECONNRESET : -EPROTO;
}

static int explain_refusal(int status, const struct bytes *body, const char *socket)
{
	json_t *failure = json_loadb((const char *)body->data, body->size, 0, NULL);
	const char *message = json_string_value(json_object_get(failure, "error"));
	int code = status == HTTP_STATUS_BAD_REQUEST ? EINVAL : EIO;
	int err = message ? error_set(code, "%s", message) : explain(EPROTO, socket);

	json_decref(failure);
	return err;
}

int client_fetch(const char *socket, const char *route, json_t *parameters, struct bytes *body)
{
	char *text = parameters ? json_dumps(parameters, JSON_COMPACT) : NULL;
	int seconds = TIMEOUT_SECONDS + json_number_value(json_object_get(parameters, "duration"));
	int fd, status;

	json_decref(parameters);
	socket = socket ?: SOCKET_DEFAULT;
	fd = socket_connect(socket, SOCK_STREAM, seconds);
	status = fd < 0 ? fd : send_request(fd, route, text ?: "") ?: receive(fd, body);
	free(text);
	if (fd >= 0)
		close(fd);
	if (status < 0)
		return explain(-status, socket);
	return status == HTTP_STATUS_OK ? 0 : explain_refusal(status, body, socket);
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
