/* A client's request to the store, on its way to a worker and back. */
#pragma once

#include "agent/daemon/tasks/keeper.h"
#include "agent/daemon/worker.h"
#include "model/base/error.h"

struct event;
struct evhttp_request;

struct errand {
	struct job job;
	struct evhttp_request *request;
	struct keeper *keeper;
	struct worker *writer; /* which tries again after damage, once it has mended the store */
	struct event *mended;
	bool met_damage;
	store_reader read; /* with its query; or else */
	struct store_query query;
	json_t *annotation; /* {"id", "label", "note"}, which is released */

	struct bytes answer;
	int err;
	char failure[ERROR_MESSAGE_MAX];
};

/* Send a copy of `model`. The request gets its reply whatever happens. */
void errand__send(const struct errand *model, struct worker *worker);
