/* The TAN's part of a model file. */
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "model/tan/tan.h"
#include "util/error.h"

/* Far beyond anything trained on floats, and small enough that no score overflows. */
#define MAX_COEFFICIENT 1e100

static json_t *state_to_json(const struct tan_metric *metric, int state)
{
	return json_pack("{sfsfsf}", "intercept", metric->given[state].intercept, "slope",
			 metric->given[state].slope, "variance", metric->given[state].variance);
}

static json_t *metric_to_json(const struct tan_metric *metric)
{
	return json_pack("{sososfsfsfsoso}", "name", json_text(metric->name), "parent",
			 metric->parent < 0 ? json_null() : json_integer(metric->parent), "low",
			 metric->low, "high", metric->high, "log_scale", metric->log_scale,
			 "compliant", state_to_json(metric, TAN_COMPLIANT), "violating",
			 state_to_json(metric, TAN_VIOLATING));
}

json_t *tan__to_json(const struct tan *tan)
{
	json_t *metrics = json_array();

	for (size_t i = 0; i < tan->metric_count; i++) {
		if (json_array_append_new(metrics, metric_to_json(&tan->metrics[i]))) {
			json_decref(metrics);
			return NULL;
		}
	}
	return json_pack("{s[oo]sfsfso}", "states", json_text(tan->state_names[TAN_COMPLIANT]),
			 json_text(tan->state_names[TAN_VIOLATING]), "prior", tan->prior,
			 "selection_accuracy", tan->selection_accuracy, "metrics", metrics);
}

static int read_state(struct tan_metric *metric, int state, json_t *json)
{
	double intercept, slope, variance;
	json_error_t error;

	if (json_unpack_ex(json, &error, 0, "{sFsFsF}", "intercept", &intercept, "slope", &slope,
			   "variance", &variance))
		return error_set(EINVAL, "%s", error.text);
	if (variance < 1 / MAX_COEFFICIENT || variance > MAX_COEFFICIENT)
		return error_set(EINVAL, "its variance %g is out of range", variance);
	if (fabs(intercept) > MAX_COEFFICIENT || fabs(slope) > MAX_COEFFICIENT)
		return error_set(EINVAL, "its mean is out of range");
	metric->given[state].intercept = intercept;
	metric->given[state].slope = slope;
	metric->given[state].variance = variance;
	return 0;
}

static bool is_usable_range(double low, double high, double log_scale)
{
	double size = fmax(1, fmax(-low, high));

	return low <= high && size <= FLT_MAX && (!log_scale || size / log_scale <= FLT_MAX / 2) &&
	       log_scale >= 0;
}

static int read_metric(struct tan_metric *metric, json_int_t index, json_t *json)
{
	json_t *parent, *states[TAN_STATES];
	json_error_t error;
	double low, high;
	const char *name;
	int err = 0;

	if (json_unpack_ex(json, &error, 0, "{sssosFsFsFsoso}", "name", &name, "parent", &parent,
			   "low", &low, "high", &high, "log_scale", &metric->log_scale, "compliant",
			   &states[TAN_COMPLIANT], "violating", &states[TAN_VIOLATING]))
		return error_set(EINVAL, "%s", error.text);
	if (!json_is_null(parent) && (!json_is_integer(parent) || json_integer_value(parent) < 0 ||
				      json_integer_value(parent) >= index))
		return error_set(EINVAL,
				 "its parent is not an earlier metric, so the tree may be cyclic");
	if (!is_usable_range(low, high, metric->log_scale))
		return error_set(EINVAL, "its range or log scale is not usable");
	metric->parent = json_is_null(parent) ? TAN_NONE : json_integer_value(parent);
	metric->low = low;
	metric->high = high;
	for (int state = 0; !err && state < TAN_STATES; state++)
		err = read_state(metric, state, states[state]);
	if (err)
		return err;
	metric->name = strdup(name);
	return metric->name ? 0 : error_no_memory();
}

static int read_tan(struct tan *tan, json_t *json)
{
	const char *names[TAN_STATES];
	json_error_t error;
	json_t *metrics;
	size_t count;

	if (json_unpack_ex(json, &error, 0, "{s[ss!]sFsFso}", "states", &names[0], &names[1],
			   "prior", &tan->prior, "selection_accuracy", &tan->selection_accuracy,
			   "metrics", &metrics))
		return error_set(EINVAL, "the TAN is malformed: %s", error.text);
	if (tan->prior <= 0 || tan->prior >= 1)
		return error_set(EINVAL, "the TAN's prior is not between 0 and 1");
	count = json_array_size(metrics);
	if (!count || count > TAN_MAX_METRICS)
		return error_set(EINVAL, "the TAN has %zu metrics, not 1 to %d", count,
				 TAN_MAX_METRICS);
	for (; tan->metric_count < count; tan->metric_count++) {
		size_t i = tan->metric_count;
		int err = read_metric(&tan->metrics[i], i, json_array_get(metrics, i));

		if (err)
			return error_set(-err, "the TAN's metric %zu: %s", i, error_message());
	}
	for (int state = 0; state < TAN_STATES; state++) {
		tan->state_names[state] = strdup(names[state]);
		if (!tan->state_names[state])
			return error_no_memory();
	}
	return 0;
}

struct tan *tan__from_json(const json_t *json)
{
	struct tan *tan = calloc(1, sizeof(*tan));
	int err = tan ? read_tan(tan, (json_t *)json) : error_no_memory();

	if (!err)
		return tan;
	tan__free(tan);
	errno = -err;
	return NULL;
}
