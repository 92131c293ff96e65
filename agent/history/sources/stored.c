/* A store, read from its file or through the agent that writes it. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/history/incident.h"
#include "agent/history/sources/class.h"
#include "agent/history/store/store.h"
#include "agent/server/client.h"
#include "agent/server/routes.h"
#include "model/base/text.h"

/* Read this far back, so that the first samples of a span have their trailing features. */
#define LEAD_IN_SECONDS 10

struct stored {
	struct source source;
	char *path; /* these two are NULL if the agent is asked */
	struct store *store;
	bool salvaged, no_samples;
	struct bytes page;
};

/* Read on from a temporary copy of all that is sound, in which ids are the same. */
static int salvage(struct stored *stored)
{
	struct loss loss;
	struct store *copy = store_salvage(stored->path, "", &loss);

	if (!copy)
		return error_known_negative(-errno);
	if (loss.all_samples && store__last_incident(copy) <= 0) {
		store__close(copy);
		return error_set(ECORRUPT, "%s is damaged throughout, or is no stalldx store",
				 stored->path);
	}
	store__close(stored->store);
	stored->store = copy;
	stored->salvaged = true;
	stored->no_samples = loss.all_samples;
	snprintf(stored->source.warning, sizeof(stored->source.warning),
		 "%.400s is damaged; left out: %s", stored->path, loss.text);
	return 0;
}

static int read_page(struct stored *stored, const char *route, store_reader read,
		     struct store_query query)
{
	int err;

	if (!stored->store)
		return client_fetch(stored->source.socket, route, store_query__to_json(query),
				    &stored->page);
	err = read(stored->store, query, &stored->page);
	if (err == -ECORRUPT && !stored->salvaged)
		err = salvage(stored) ?: read(stored->store, query, &stored->page);
	return err;
}

static json_t *read_json(struct stored *stored, const char *route, store_reader read,
			 struct store_query query)
{
	json_t *answer;

	if (read_page(stored, route, read, query))
		return NULL;
	answer = json_loadb((const char *)stored->page.data, stored->page.size, 0, NULL);
	if (!answer)
		error_set(ECORRUPT, "the history holds a damaged record");
	return answer;
}

static json_t *read_summary(struct stored *stored)
{
	return read_json(stored, ROUTE_SUMMARY, store__read_summary, (struct store_query){ 0 });
}

/* An agent whose disk fails still knows the latest samples, which are worth showing. */
static int tolerate(struct stored *stored, int err)
{
	if (!err || stored->store)
		return err;
	snprintf(stored->source.warning, sizeof(stored->source.warning),
		 "only what the agent holds in memory is shown: %.900s", error_message());
	return 0;
}

/* Ask for this before the store: what is written in between then shows twice, and not never. */
static int read_pending(struct stored *stored, struct bytes *frames)
{
	return stored->store ? 0 : client_fetch(stored->source.socket, ROUTE_PENDING, NULL, frames);
}

static int extent(struct source *source, double *first, double *last)
{
	struct stored *stored = (struct stored *)source;
	struct bytes pending = { 0 };
	int err = read_pending(stored, &pending);
	json_t *summary = err ? NULL : read_summary(stored);
	struct cursor frames = { pending.data, pending.size, false };
	struct chunk chunk;

	if (!err && !summary)
		err = tolerate(stored, -errno);
	*first = json_number_at(summary, "first");
	*last = json_number_at(summary, "last");
	while (!err && frames_take(&frames, &chunk)) {
		*first = fmin(*first, chunk.first);
		*last = fmax(*last, chunk.last);
	}
	json_decref(summary);
	bytes__release(&pending);
	return err;
}

struct scan {
	struct stored *stored;
	struct chunk_reader *reader;
	struct span span;
	moment_visitor visit;
	void *context;
	struct cursor pending; /* the frames that the store has not shown yet */
};

static int visit_chunk(struct scan *scan, const struct chunk *chunk)
{
	struct source *source = &scan->stored->source;
	bool damaged;
	int result = chunk_reader__visit(scan->reader, chunk, scan->span, scan->visit,
					 scan->context, &damaged);

	if (damaged)
		text_copy(source->warning, sizeof(source->warning),
			  "some stored samples are damaged, and were left out");
	return result;
}

/* Chunks are stored in order, so one that was stored takes all before it off the pending ones. */
static void strike_off(struct cursor *pending, const struct chunk *stored)
{
	struct cursor rest = *pending;
	struct chunk chunk;

	while (frames_take(&rest, &chunk))
		if (chunk.first == stored->first)
			*pending = rest;
}

static int scan_store(struct scan *scan)
{
	struct store_query query = { .span = scan->span };
	const struct bytes *page = &scan->stored->page;
	int result = 0;

	query.span.since -= LEAD_IN_SECONDS;
	do {
		int err = read_page(scan->stored, ROUTE_CHUNKS, store__read_chunks, query);
		struct cursor frames = { page->data, page->size, false };
		struct chunk chunk;

		if (err)
			return tolerate(scan->stored, err);
		if (scan->stored->no_samples)
			return error_set(ECORRUPT, "%s is damaged, and no sample can be read",
					 scan->stored->path);
		while (!result && frames_take(&frames, &chunk)) {
			query.after = chunk.id;
			strike_off(&scan->pending, &chunk);
			result = visit_chunk(scan, &chunk);
		}
		if (frames.failed)
			return error_set(EPROTO, "the agent's answer was cut short");
	} while (!result && page->size >= STORE_PAGE_BYTES);
	return result;
}

static int scan_samples(struct source *source, struct span span, moment_visitor visit,
			void *context)
{
	struct scan scan = {
		(struct stored *)source, chunk_reader__new(), span, visit, context, {}
	};
	struct bytes pending = { 0 };
	int result = scan.reader ? read_pending(scan.stored, &pending) : -ENOMEM;
	struct chunk chunk;

	scan.pending = (struct cursor){ pending.data, pending.size, false };
	result = result ?: scan_store(&scan);
	while (!result && frames_take(&scan.pending, &chunk))
		result = visit_chunk(&scan, &chunk);
	bytes__release(&pending);
	chunk_reader__free(scan.reader);
	return result;
}

static int read_incidents(struct stored *stored, struct span span, long id, json_t *records)
{
	struct store_query query = { span, id == ANY_INCIDENT ? 0 : id - 1 };

	do {
		json_t *page = read_json(stored, ROUTE_INCIDENTS, store__read_incidents, query);

		if (!page)
			return tolerate(stored, -errno);
		json_array_extend(records, page);
		query.after = incident_id(json_array_get(page, json_array_size(page) - 1));
		json_decref(page);
	} while (id == ANY_INCIDENT && query.after && stored->page.size >= STORE_PAGE_BYTES);
	return 0;
}

/* The agent's copy is the newer, but only the store has the id that stuck, the label and note. */
static void merge_pending(json_t *records, json_t *pending)
{
	static const char *const stored_keys[] = { "id", "label", "note" };
	json_t *record;
	size_t i;

	json_array_foreach(records, i, record) {
		if (json_number_at(record, "start") != json_number_at(pending, "start"))
			continue;
		for (size_t key = 0; key < sizeof(stored_keys) / sizeof(*stored_keys); key++)
			json_object_del(pending, stored_keys[key]);
		json_object_update(record, pending);
		return;
	}
	json_array_append(records, pending);
}

static json_t *incidents(struct source *source, struct span span, long id)
{
	struct stored *stored = (struct stored *)source;
	json_t *pending = stored->store
				  ? json_array()
				  : client_request(source->socket, ROUTE_PENDING_INCIDENTS, NULL);
	json_t *records = json_array(), *record;
	size_t i;

	if (!pending || read_incidents(stored, span, id, records)) {
		json_decref(records);
		json_decref(pending);
		return NULL;
	}
	json_array_foreach(pending, i, record)
		if (incident_overlaps(record, span.since, span.until))
			merge_pending(records, record);
	json_decref(pending);
	return records;
}

static int annotate(struct source *source, long id, const char *label, const char *note)
{
	struct stored *stored = (struct stored *)source;
	struct store *store;
	int err;

	if (!stored->store)
		return client_fetch(source->socket, ROUTE_ANNOTATE,
				    json_pack("{sIsoso}", "id", (json_int_t)id, "label",
					      json_text(label), "note", json_text(note)),
				    &stored->page);
	store = store__open(stored->path, STORE_AMEND);
	err = store ? store__annotate(store, id, label, note) : -errno;
	store__close(store);
	return err;
}

static void release(struct source *source)
{
	struct stored *stored = (struct stored *)source;

	store__close(stored->store);
	bytes__release(&stored->page);
	free(stored->path);
}

/* Takes `facts` over, whose "host" it keeps. NULL facts are a failure, which closes the source. */
static struct source *finish_opening(struct stored *stored, json_t *facts)
{
	const char *host = json_string_value(json_object_get(facts, "host"));

	if (!facts) {
		source__close(&stored->source);
		return NULL;
	}
	text_copy(stored->source.host, sizeof(stored->source.host), host ?: "");
	json_decref(facts);
	return &stored->source;
}

static struct stored *new_stored(const char *path, const char *socket)
{
	static const struct source_class class = { extent, scan_samples, incidents, annotate,
						   release };
	struct stored *stored = calloc(1, sizeof(*stored));
	char *name = strdup(path ?: socket);

	if (!stored || !name) {
		free(stored);
		free(name);
		error_no_memory();
		return NULL;
	}
	stored->source.class = &class;
	*(path ? &stored->path : &stored->source.socket) = name;
	return stored;
}

struct source *store_source__open(const char *path)
{
	struct stored *stored = new_stored(path, NULL);

	if (!stored)
		return NULL;
	stored->store = store__open(path, STORE_READ);
	if (!stored->store && errno == ECORRUPT)
		salvage(stored);
	return finish_opening(stored, stored->store ? read_summary(stored) : NULL);
}

struct source *source__open_agent(const char *socket)
{
	struct stored *stored = new_stored(NULL, socket ?: SOCKET_DEFAULT);

	return stored ? finish_opening(stored, client_request(socket, ROUTE_STATUS, NULL)) : NULL;
}

/* A copy of a state directory names the socket of the original's agent, so compare the inodes. */
static bool is_agent_of(const char *socket, const struct stat *directory)
{
	json_t *status = client_request(socket, ROUTE_STATUS, NULL);
	json_int_t device, inode;
	bool same =
		status &&
		!json_unpack(status, "{s{sIsI}}", "history", "device", &device, "inode", &inode) &&
		(dev_t)device == directory->st_dev && (ino_t)inode == directory->st_ino;

	json_decref(status);
	return same;
}

struct source *source__open_state(const char *directory)
{
	struct source *source;
	char path[PATH_MAX];
	struct stat status;
	const char *socket;
	json_t *summary;

	if (stat(directory, &status)) {
		error_from_errno("cannot read the state directory %s", directory);
		return NULL;
	}
	if (!S_ISDIR(status.st_mode))
		return store_source__open(directory);
	snprintf(path, sizeof(path), "%s/" STORE_NAME, directory);
	source = store_source__open(path);
	summary = source ? read_summary((struct stored *)source) : NULL;
	socket = json_string_value(json_object_get(summary, "socket"));
	if (socket && is_agent_of(socket, &status)) {
		source__close(source);
		source = source__open_agent(socket);
	}
	json_decref(summary);
	return source;
}
