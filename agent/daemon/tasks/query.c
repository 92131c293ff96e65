#include "agent/daemon/tasks/query.h"

#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>

#include "agent/daemon/http/server.h"
#include "util/text.h"

#define REQUESTS_MAX 16

static int annotate(struct store *store, const json_t *annotation)
{
	return store__annotate(store, json_integer_value(json_object_get(annotation, "id")),
			       json_string_value(json_object_get(annotation, "label")),
			       json_string_value(json_object_get(annotation, "note")));
}

static int read_from(struct query *query, struct store *store)
{
	query->range.unwritten = &query->unwritten;
	return query->read(store, query->range, &query->answer);
}

static void run_query(struct job *job)
{
	struct query *query = (struct query *)job;
	struct store *store;

	if (query->met_damage)
		keeper__mend(query->keeper);
	store = query->read ? keeper__lend_reader(query->keeper)
			    : store__open(query->keeper->path, STORE_AMEND);
	if (!store)
		query->err = -errno;
	else if (query->read)
		query->err = read_from(query, store);
	else
		query->err = annotate(store, query->annotation);
	text_copy(query->failure, sizeof(query->failure), error_message());
	if (query->read)
		keeper__return_reader(query->keeper, store);
	else
		store__close(store);
}

static void answer(struct query *query)
{
	if (query->err)
		reply_error(query->request, HTTP_SERVUNAVAIL);
	else if (query->read)
		reply(query->request, HTTP_OK,
		      query->read == store__read_chunks ? "application/octet-stream"
							: "application/json",
		      query->answer.data, query->answer.size);
	else
		reply_json(query->request, json_null());
	bytes__release(&query->answer);
	batch__release(&query->unwritten);
	json_decref(query->annotation);
}

static void finish_query(struct job *job)
{
	struct query *query = (struct query *)job;

	if (query->met_damage) {
		event_active(query->mended, EV_TIMEOUT, 0);
	} else if (query->err == -ECORRUPT) {
		query->met_damage = true;
		if (!worker__submit(query->writer, job))
			return;
	}
	if (query->err)
		error_set(-query->err, "%s", query->failure);
	answer(query);
	free(query);
}

static int submit(const struct query *query, struct worker *worker)
{
	struct query *copy;
	int err;

	if (worker__backlog(worker) >= REQUESTS_MAX)
		return error_set(EBUSY, "too many requests are waiting for the disk");
	copy = malloc(sizeof(*copy));
	if (!copy)
		return error_no_memory();
	*copy = *query;
	copy->job = (struct job){ run_query, finish_query, NULL };
	err = worker__submit(worker, &copy->job);
	if (err)
		free(copy);
	return err;
}

void query__send(struct query *query, struct worker *worker)
{
	if (!query->err)
		query->err = worker ? submit(query, worker) : read_from(query, NULL);
	if (query->err || !worker)
		answer(query);
}
