/* Finds the response time, the status, and when the request ended, in a line of an access log. */
#pragma once

#include "agent/slo/feeds/selection.h"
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
	char status_field[128], path_field[128];
	bool needs_time, needs_status; /* a line without is unparsed */
	char errors[SELECTION_MAX];    /* the statuses that are failures */
	char statuses[SELECTION_MAX], paths[SELECTION_MAX], matches[SELECTION_MAX];
};

enum line_use {
	LINE_UNPARSED, /* it lacks something that the objective needs */
	LINE_FILTERED,
	LINE_COUNTED,
};

/* Also sets the format's usual unit. NULL is LOG_DETECTED. */
int log_format__set_kind(struct log_format *format, const char *name);
int log_format__set_unit(struct log_format *format, const char *name);

bool log_format__filters(const struct log_format *format);

/* The line may be changed. */
enum line_use log_format__parse(const struct log_format *format, char *line, double now,
				struct request *request);
