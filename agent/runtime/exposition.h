/* Prometheus's text format. */
#pragma once

struct evbuffer;

struct exposition {
	struct evbuffer *text;
	const char *family;
};

/* Begin a family; `name` must outlive its values. `type` is "gauge", "counter" or "histogram". */
void exposition__family(struct exposition *out, const char *name, const char *type,
			const char *help);

/*
 * One series of the current family. `labels` is NULL, or names and values in turn up to a NULL;
 * values may be any bytes. A missing value (NaN) writes nothing.
 */
void exposition__value(struct exposition *out, const char *const *labels, double value);

/* The same with "_bucket", "_sum" or "_count" after the family's name. */
void exposition__part(struct exposition *out, const char *suffix, const char *const *labels,
		      double value);

/* A family of one series without labels. */
void exposition__single(struct exposition *out, const char *name, const char *type,
			const char *help, double value);

#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })
