/* What each kind of source provides. */
#pragma once

#include "agent/history/source.h"
#include "model/base/error.h"

#define ANY_INCIDENT 0

struct source_class {
	int (*extent)(struct source *source, double *first, double *last);
	int (*scan)(struct source *source, struct span span, moment_visitor visit, void *context);
	/* Given an id, it may leave every other incident out. */
	json_t *(*incidents)(struct source *source, struct span span, long id);
	int (*annotate)(struct source *source, long id, const char *label, const char *note);
	void (*release)(struct source *source);
};

/* The first member of each kind's own struct. */
struct source {
	const struct source_class *class;
	char *socket;
	char host[256];
	char warning[ERROR_MESSAGE_MAX];
};

struct source *store_source__open(const char *path);
struct source *table_source__open(const char *path);
