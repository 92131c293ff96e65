/* Requests to a running agent over its Unix socket. */
#pragma once

#include "util/bytes.h"
#include "util/json.h"

#define SOCKET_DEFAULT "/run/stalldx/stalldx.sock"

/*
 * Ask a route; `socket` is NULL for the default. `parameters`, an object or NULL, is released.
 * Its "duration", if it has one, is for how many seconds the agent is expected to work on it.
 * On failure errno is ECONNREFUSED if no agent runs, and the message then says what to do. It is
 * EINVAL if the agent found fault with the request itself.
 */
json_t *client_request(const char *socket, const char *route, json_t *parameters);

/* The same for an answer that is not JSON, which replaces the contents of `body`. */
int client_fetch(const char *socket, const char *route, json_t *parameters, struct bytes *body);
