/* A client's request to the store, on its way to a worker and back. */
#pragma once

#include "agent/daemon/tasks/keeper.h"
#include "agent/runtime/worker.h"
#include "util/error.h"

struct event;
struct evhttp_request;

struct query {
	struct job job;
	struct evhttp_request *request;
	struct keeper *keeper;
	struct worker *writer; /* which tries again after damage, once it has mended the store */
	struct event *mended;
	bool met_damage;
	store_reader read; /* with the next two; or else */
	struct store_query range;
	struct batch unwritten;
	json_t *annotation; /* {"id", "label", "note"}, which is released */

	struct bytes answer;
	int err;
	char failure[ERROR_MESSAGE_MAX];
};

/* Takes over what `query` holds, and replies. With no worker, the store is not asked. */
void query__send(struct query *query, struct worker *worker);
