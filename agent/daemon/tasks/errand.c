#include "agent/daemon/tasks/errand.h"

#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>

#include "agent/server/server.h"
#include "model/base/text.h"

#define REQUESTS_MAX 16

static int annotate(struct store *store, const json_t *annotation)
{
	return store__annotate(store, json_integer_value(json_object_get(annotation, "id")),
			       json_string_value(json_object_get(annotation, "label")),
			       json_string_value(json_object_get(annotation, "note")));
}

static void run_errand(struct job *job)
{
	struct errand *errand = (struct errand *)job;
	struct store *store;

	if (errand->met_damage)
		keeper__mend(errand->keeper);
	store = errand->read ? keeper__lend_reader(errand->keeper)
			     : store__open(errand->keeper->path, STORE_AMEND);
	if (!store)
		errand->err = -errno;
	else if (errand->read)
		errand->err = errand->read(store, errand->query, &errand->answer);
	else
		errand->err = annotate(store, errand->annotation);
	text_copy(errand->failure, sizeof(errand->failure), error_message());
	if (errand->read)
		keeper__return_reader(errand->keeper, store);
	else
		store__close(store);
}

static void finish_errand(struct job *job)
{
	struct errand *errand = (struct errand *)job;

	if (errand->met_damage) {
		event_active(errand->mended, EV_TIMEOUT, 0);
	} else if (errand->err == -ECORRUPT) {
		errand->met_damage = true;
		if (!worker__submit(errand->writer, job))
			return;
	}
	if (errand->err) {
		error_set(-errand->err, "%s", errand->failure);
		reply_error(errand->request, HTTP_SERVUNAVAIL);
	} else if (errand->read) {
		reply(errand->request, HTTP_OK,
		      errand->read == store__read_chunks ? "application/octet-stream"
							 : "application/json",
		      errand->answer.data, errand->answer.size);
	} else {
		reply_json(errand->request, json_null());
	}
	bytes__release(&errand->answer);
	json_decref(errand->annotation);
	free(errand);
}

void errand__send(const struct errand *model, struct worker *worker)
{
	struct errand *errand = malloc(sizeof(*errand));
	int err = errand ? 0 : error_no_memory();

	if (!err && worker__backlog(worker) >= REQUESTS_MAX)
		err = error_set(EBUSY, "too many requests are waiting for the disk");
	if (!err) {
		*errand = *model;
		errand->job = (struct job){ run_errand, finish_errand, NULL };
		err = worker__submit(worker, &errand->job);
	}
	if (!err)
		return;
	reply_error(model->request, HTTP_SERVUNAVAIL);
	json_decref(model->annotation);
	free(errand);
}
