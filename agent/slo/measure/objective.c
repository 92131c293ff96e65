#include "agent/slo/measure/objective.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "agent/core/monitor.h"
#include "agent/slo/feeds/feed.h"
#include "agent/slo/log/reader.h"
#include "agent/slo/measure/condition.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"

#define DEFAULT_INTERVAL 15.0
#define DEFAULT_ERROR_RATE 0.05
#define DEFAULT_FEW_ERRORS 4
#define DEFAULT_ERRORS "5xx"
#define DEFAULT_TIMEOUT 5.0
#define TIMED_KEYS "statistic", "threshold", "interval"
#define FILTER_KEYS "status", "path", "match", "status_field", "path_field"

const char *const feed_kind_names[FEED_KINDS] = { "log", "statsd", "probe", "predicate",
						  "sockets" };

static const char *const *const keys[FEED_KINDS] = {
	(const char *const[]){ "log", "format", "log_format", "field", "unit", "time_field",
			       "delay", "listener", "error_rate", "errors", FILTER_KEYS, TIMED_KEYS,
			       NULL },
	(const char *const[]){ "statsd", "metric", "user", "group", "listener", TIMED_KEYS, NULL },
	(const char *const[]){ "probe", "timeout", "every", "host", "ca_file", "error_rate",
			       TIMED_KEYS, NULL },
	(const char *const[]){ "predicate", "interval", NULL },
};

static int read_name(struct objective *objective, const char *name)
{
	size_t length = strlen(name);
	bool plain = length && length < sizeof(objective->name) && isalnum((unsigned char)*name);

	for (const char *at = name; *at; at++)
		plain &= isalnum((unsigned char)*at) || strchr("_-.", *at);
	if (!plain)
		return error_set(EINVAL,
				 "an objective needs a name of up to %d letters, digits, '_', '-' "
				 "and '.', as in [slo web]",
				 (int)(OBJECTIVE_NAME_MAX - strlen("slo ")));
	text_copy(objective->name, sizeof(objective->name), name);
	return 0;
}

static int read_kind(struct objective *objective, const struct config_section *section)
{
	int found = 0;

	for (int kind = 0; kind < FEED_SOCKETS; kind++) {
		if (!config_section__value(section, feed_kind_names[kind]))
			continue;
		objective->kind = kind;
		found++;
	}
	if (found != 1)
		return error_set(EINVAL, "an objective needs exactly one of the keys log, statsd, "
					 "probe and predicate");
	return 0;
}

static int read_text(const struct config_section *section, const char *key, char *out, size_t size)
{
	const char *value = config_section__value(section, key);

	if (!value)
		return 0;
	if (!*value || strlen(value) >= size) {
		error_set(EINVAL, "the value must have 1 to %zu characters", size - 1);
		return config_section__blame(section, key);
	}
	text_copy(out, size, value);
	return 0;
}

static int read_duration(const struct config_section *section, const char *key, double least,
			 double most, double *seconds)
{
	const char *value = config_section__value(section, key);

	if (!value)
		return 0;
	if (duration_parse(value, seconds))
		return config_section__blame(section, key);
	if (*seconds >= least && *seconds <= most)
		return 0;
	error_set(ERANGE, "'%s' is not between %gs and %gs", value, least, most);
	return config_section__blame(section, key);
}

static int read_statistic(struct objective *objective, const struct config_section *section)
{
	const char *value = config_section__value(section, "statistic");
	char *end = NULL;

	if (!value || !strcasecmp(value, "mean") || !strcasecmp(value, "average"))
		return 0;
	if (!strcasecmp(value, "median"))
		value = "p50";
	if (tolower((unsigned char)*value) == 'p')
		objective->limits.percentile = strtod(value + 1, &end);
	if (end && !*end && objective->limits.percentile > 0 && objective->limits.percentile <= 100)
		return 0;
	error_set(EINVAL, "'%s' is neither mean nor a percentile such as p95", value);
	return config_section__blame(section, "statistic");
}

static int read_threshold(struct objective *objective, const struct config_section *section)
{
	const char *value = config_section__value(section, "threshold");
	double seconds = 0;
	int err;

	if (!value && objective->counts_errors && objective->kind == FEED_LOG)
		return 0;
	/* A bare 100 could as well mean milliseconds as seconds. */
	if (!value || !value[strspn(value, "0123456789. ")]) {
		error_set(EINVAL, "an objective needs a threshold with its unit, such as 100ms");
		return config_section__blame(section, "threshold");
	}
	err = read_duration(section, "threshold", 1e-6, 3600, &seconds);
	objective->limits.threshold_ms = round(seconds * 1e9) / 1e6;
	return err;
}

static int read_error_rate(struct objective *objective, const struct config_section *section)
{
	const char *value = config_section__value(section, "error_rate");
	struct limits *limits = &objective->limits;
	char *end;

	objective->counts_errors = value && strcasecmp(value, "off") != 0;
	if (!value && objective->kind == FEED_LOG) {
		limits->error_rate = DEFAULT_ERROR_RATE;
		limits->few_errors = DEFAULT_FEW_ERRORS;
	} else if (value && !objective->counts_errors) {
		limits->error_rate = 1;
	} else if (value) {
		limits->error_rate = strtod(value, &end) / 100;
		/* A bare 0.5 could as well be a share as a percentage. */
		if (end == value || strcmp(end + strspn(end, " "), "%") != 0 ||
		    !(limits->error_rate >= 0 && limits->error_rate < 1)) {
			error_set(EINVAL, "'%s' is neither off nor a percentage such as 0.5%%",
				  value);
			return config_section__blame(section, "error_rate");
		}
	}
	return 0;
}

static int read_selection(const struct config_section *section, const char *key,
			  int (*check)(const char *), char out[SELECTION_MAX])
{
	if (read_text(section, key, out, SELECTION_MAX))
		return -EINVAL;
	return check(out) ? config_section__blame(section, key) : 0;
}

static int read_filters(struct log_format *log, const struct config_section *section)
{
	text_copy(log->errors, sizeof(log->errors), DEFAULT_ERRORS);
	return read_selection(section, "errors", selection_check_statuses, log->errors) ?:
	       read_selection(section, "status", selection_check_statuses, log->statuses) ?:
	       read_selection(section, "path", selection_check_paths, log->paths) ?:
	       read_selection(section, "match", selection_check_fields, log->matches) ?:
	       read_text(section, "status_field", log->status_field, sizeof(log->status_field)) ?:
	       read_text(section, "path_field", log->path_field, sizeof(log->path_field));
}

static int read_layout(struct log_format *log, const struct config_section *section)
{
	struct log_reader *reader;

	if (read_text(section, "log_format", log->layout, sizeof(log->layout)))
		return -EINVAL;
	reader = log_reader__new(log);
	if (!reader)
		return config_section__blame(section, "log_format");
	log_reader__free(reader);
	return 0;
}

static int read_log(struct objective *objective, const struct config_section *section)
{
	struct log_format *log = &objective->log;
	const char *kind = config_section__value(section, "format");
	const char *unit = config_section__value(section, "unit");

	log->threshold_ms = objective->limits.threshold_ms;
	if (kind && log_format__set_kind(log, kind))
		return config_section__blame(section, "format");
	if (unit && log_format__set_unit(log, unit))
		return config_section__blame(section, "unit");
	if (read_text(section, "field", log->field, sizeof(log->field)) ||
	    read_text(section, "time_field", log->time_field, sizeof(log->time_field)) ||
	    read_filters(log, section) || read_layout(log, section))
		return -EINVAL;
	log->needs_status = objective->counts_errors || *log->statuses || *log->status_field ||
			    config_section__value(section, "errors");
	return read_duration(section, "delay", 0, DELAY_MAX_INTERVALS * objective->interval,
			     &objective->delay);
}

static int read_probe(struct objective *objective, const struct config_section *section)
{
	double threshold = objective->limits.threshold_ms / 1000;

	objective->timeout = fmax(2 * threshold, fmin(objective->interval, DEFAULT_TIMEOUT));
	objective->period = fmin(objective->interval / 2, 1);
	if (read_text(section, "host", objective->host, sizeof(objective->host)) ||
	    read_text(section, "ca_file", objective->ca_file, sizeof(objective->ca_file)))
		return -EINVAL;
	if (probe_check(objective))
		return config_section__blame(section, "probe");
	if (read_duration(section, "timeout", 0.001, 7200, &objective->timeout))
		return -EINVAL;
	return read_duration(section, "every", 0.005, objective->interval, &objective->period);
}

static int read_writer(const struct objective *objective, const struct config_section *section,
		       const char *key, int (*find)(const char *, id_t *), id_t *id)
{
	const char *name = config_section__value(section, key);

	*id = NO_ID;
	if (!name)
		return 0;
	if (*objective->target != '/')
		error_set(EINVAL, "any local user can send to a port; to choose who may, give "
				  "statsd the path of a socket");
	else if (!find(name, id))
		return 0;
	return config_section__blame(section, key);
}

static int read_statsd(struct objective *objective, const struct config_section *section)
{
	if (statsd_check(objective->target))
		return config_section__blame(section, "statsd");
	if (read_writer(objective, section, "user", access_find_user, &objective->writers.user) ||
	    read_writer(objective, section, "group", access_find_group, &objective->writers.group))
		return -EINVAL;
	return read_text(section, "metric", objective->metric, sizeof(objective->metric));
}

static int check_condition(const char *text)
{
	struct condition *condition = condition__parse(text);
	int err = condition ? 0 : -EINVAL;

	condition__free(condition);
	return err;
}

static int read_feed(struct objective *objective, const struct config_section *section)
{
	if (objective->kind == FEED_PREDICATE)
		return check_condition(objective->target)
			       ? config_section__blame(section, "predicate")
			       : 0;
	if (read_statistic(objective, section) || read_error_rate(objective, section) ||
	    read_threshold(objective, section) ||
	    read_text(section, "listener", objective->listener, sizeof(objective->listener)))
		return -EINVAL;
	objective->timeout = objective->limits.threshold_ms / 1000;
	if (isnan(objective->timeout))
		objective->timeout = DEFAULT_TIMEOUT;
	if (objective->kind == FEED_LOG)
		return read_log(objective, section);
	if (objective->kind == FEED_PROBE)
		return read_probe(objective, section);
	return read_statsd(objective, section);
}

int objective__read(struct objective *objective, const struct config_section *section)
{
	memset(objective, 0, sizeof(*objective));
	objective->interval = DEFAULT_INTERVAL;
	objective->limits.threshold_ms = NAN;
	if (read_name(objective, section->name) || read_kind(objective, section))
		return config_section__blame(section, NULL);
	if (config_section__check_keys(section, keys[objective->kind]) ||
	    read_text(section, feed_kind_names[objective->kind], objective->target,
		      sizeof(objective->target)) ||
	    read_duration(section, "interval", INTERVAL_SHORTEST, INTERVAL_LONGEST,
			  &objective->interval))
		return -EINVAL;
	return read_feed(objective, section);
}

bool objective__hears_late(const struct objective *objective)
{
	return objective->kind == FEED_LOG || objective->kind == FEED_STATSD;
}

char *objective__statistic(const struct objective *objective, char out[16])
{
	if (objective->limits.percentile)
		snprintf(out, 16, "p%g", objective->limits.percentile);
	else
		text_copy(out, 16, "mean");
	return out;
}

static void define_part(FILE *out, const char *key, const char *value, const char *usual)
{
	if (*value && strcmp(value, usual) != 0)
		fprintf(out, ", %s %s", key, value);
}

char *objective__definition(const struct objective *objective)
{
	char *text = NULL, statistic[16];
	FILE *out = open_memstream(&text, &(size_t){ 0 });

	if (!out)
		return NULL;
	if (objective->kind == FEED_PREDICATE)
		fputs(objective->target, out);
	else if (objective->kind == FEED_SOCKETS)
		fputs("far above the usual", out);
	else if (!isnan(objective->limits.threshold_ms))
		fprintf(out, "%s > %gms%s", objective__statistic(objective, statistic),
			objective->limits.threshold_ms, objective->counts_errors ? " or " : "");
	if (objective->counts_errors)
		fprintf(out, "errors > %g%%", 100 * objective->limits.error_rate);
	fprintf(out, " over %gs", objective->interval);
	define_part(out, "errors", objective->log.errors, DEFAULT_ERRORS);
	define_part(out, "status", objective->log.statuses, "");
	define_part(out, "path", objective->log.paths, "");
	define_part(out, "match", objective->log.matches, "");
	fclose(out);
	return text;
}

bool objective__equal(const struct objective *a, const struct objective *b)
{
	/* objective__read() clears every byte first, so padding and a missing threshold match. */
	return !memcmp((const char *)a, (const char *)b, sizeof(*a));
}
