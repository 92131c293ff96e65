/* Finds the response time, and when the request ended, in a line of an access log. */
#pragma once

#include "agent/slo/measure/responses.h"

enum log_kind {
	LOG_DETECTED, /* JSON or nginx, line by line */
	LOG_JSON,
	LOG_NGINX,
	LOG_APACHE,
};

struct log_format {
	enum log_kind kind;
	double unit_ms;
	char field[128];      /* "" for the format's usual place */
	char time_field[128]; /* the same; "none" to pass over timestamps */
};

/* Also sets the format's usual unit. NULL is LOG_DETECTED. */
int log_format__set_kind(struct log_format *format, const char *name);
int log_format__set_unit(struct log_format *format, const char *name);

/* False if the line, which may be changed, holds no response time. */
bool log_format__parse(const struct log_format *format, char *line, double now,
		       struct request *request);
