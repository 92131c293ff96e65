/* A server's connections, and the limits on the memory that they hold (docs/agent.md). */
#pragma once

#include "agent/runtime/socket/routes.h"

struct connections;
struct event_base;
struct evhttp;
struct evhttp_request;

/* Watches each connection that `http` accepts from now on. Free it after `http`. */
struct connections *connections__new(struct event_base *events, struct evhttp *http);
void connections__free(struct connections *all);

/* A whole request has come, so its connection starts on the next one's allowance. */
void connections__note_request(struct connections *all, struct evhttp_request *request);
