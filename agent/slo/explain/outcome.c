#include "agent/slo/explain/outcome.h"

#include <string.h>
#include <strings.h>

#include "agent/slo/explain/explanation.h"

#define COLUMN(name, suffix) column_name((char[EXTRA_NAME_MAX]){ 0 }, name, suffix)
#define PREFIX "slo_"
/* Times are stored to the millisecond. */
#define SAME_TIME 0.002
#define AUTOMATIC "slo automatic"
#define AMENDMENTS "slo amendments"

static char *column_name(char *out, const char *name, const char *suffix)
{
	snprintf(out, EXTRA_NAME_MAX, PREFIX "%.64s%s", name, suffix);
	return out;
}

static json_t *count_json(double count)
{
	return isnan(count) ? json_null() : json_integer(llround(count));
}

void outcome__tell_outage(const struct outcome *outcome, json_t *object)
{
	const char *summary = json_text_at(object, "summary");

	if (outcome->hung)
		json_object_set_new(object, "summary",
				    json_sprintf("requests go unanswered (%.0f waiting); %s",
						 outcome->unanswered, summary));
	else if (outcome->failing)
		json_object_set_new(object, "summary",
				    json_sprintf("%.3g%% of requests failed; %s",
						 100 * outcome->error_rate, summary));
}

json_t *outcome__to_json(const struct outcome *outcome)
{
	json_t *faults = json_array(), *object;

	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (outcome->faults & 1U << fault)
			json_array_append_new(faults, json_string(fault_infos[fault]->name));
	object = json_pack(
		"{so ss so so so so so so so}", "time", json_time(outcome->time), "state",
		slo_state_names[outcome->state], "value_ms", json_measure(outcome->value_ms),
		"threshold_ms", json_measure(outcome->threshold_ms), "requests",
		count_json(outcome->requests), "error_rate", json_measure(outcome->error_rate),
		"unanswered", count_json(outcome->unanswered), "probability",
		json_measure(outcome->assessment.probability), "faults", faults);
	assessment__describe(&outcome->assessment, outcome->state, object);
	outcome__tell_outage(outcome, object);
	return object;
}

/* Takes `object` over. */
static void add_to_remark(struct record *record, const char *key, const char *name, json_t *object)
{
	json_object_set_new(object, "name", json_text(name));
	if (!json_object_get(record->remarks, key))
		record__add_remark(record, key, json_array());
	json_array_append_new(json_object_get(record->remarks, key), object);
}

void outcome__store_amendment(const struct outcome *outcome, struct record *record,
			      const char *name)
{
	add_to_remark(record, AMENDMENTS, name, outcome__to_json(outcome));
}

/* Further digits would be most of what a healthy listener adds to the history. */
static json_t *three_digits(double value)
{
	double scale = value > 0 ? pow(10, 2 - floor(log10(value))) : 1;

	return json_measure(round(value * scale) / scale);
}

void outcome__store_automatic(const struct outcome *outcome, struct record *record,
			      const char *name)
{
	if (outcome->state == SLO_VIOLATING)
		add_to_remark(record, AUTOMATIC, name, outcome__to_json(outcome));
	else if (outcome->state == SLO_COMPLIANT)
		add_to_remark(
			record, AUTOMATIC, name,
			json_pack(
				"{so so so}", "value_ms", three_digits(outcome->value_ms),
				"threshold_ms", three_digits(outcome->threshold_ms), "probability",
				json_measure(round(outcome->assessment.probability * 100) / 100)));
}

void outcome__store(const struct outcome *outcome, struct record *record, const char *name)
{
	record__add_extra(record, COLUMN(name, OUTCOME_MARKER), outcome->elapsed);
	record__add_extra(record, COLUMN(name, "_requests"), outcome->requests);
	record__add_extra(record, COLUMN(name, "_threshold_ms"), outcome->threshold_ms);
	if (outcome->state == SLO_UNKNOWN)
		return;
	record__add_extra(record, COLUMN(name, "_ms"), outcome->value_ms);
	record__add_extra(record, COLUMN(name, "_error_rate"), outcome->error_rate);
	record__add_extra(record, COLUMN(name, "_unanswered"), outcome->unanswered ?: NAN);
	record__add_extra(record, COLUMN(name, "_violating"), outcome->state == SLO_VIOLATING);
	record__add_extra(record, COLUMN(name, "_probability"), outcome->assessment.probability);
	if (outcome->state != SLO_VIOLATING)
		return;
	for (int resource = 0; resource < SUBSYSTEM_COUNT; resource++) {
		char suffix[24];

		snprintf(suffix, sizeof(suffix), "_weight_%s", subsystem_names[resource]);
		record__add_extra(record, COLUMN(name, suffix),
				  assessment__weight(&outcome->assessment, resource));
	}
	record__add_remark(record, COLUMN(name, ""), outcome__to_json(outcome));
}

static json_t *recall(const struct record *record, const char *name)
{
	double violating = record__extra(record, COLUMN(name, "_violating"));
	struct outcome outcome = {
		.time = record->sample.time,
		.state = isnan(violating) ? SLO_UNKNOWN : violating != 0,
		.value_ms = record__extra(record, COLUMN(name, "_ms")),
		.threshold_ms = record__extra(record, COLUMN(name, "_threshold_ms")),
		.requests = record__extra(record, COLUMN(name, "_requests")),
		.error_rate = record__extra(record, COLUMN(name, "_error_rate")),
		.unanswered = record__extra(record, COLUMN(name, "_unanswered")),
		.assessment.probability = record__extra(record, COLUMN(name, "_probability")),
	};
	json_t *object = json_pack("{so}", "name", json_text(name));

	json_object_update_new(object, outcome__to_json(&outcome));
	/* A table keeps the numbers of a violation, but not what explained it. */
	json_object_set_new(object, "summary", json_null());
	json_object_update(object, json_object_get(record->remarks, COLUMN(name, "")));
	return object;
}

static json_t *recall_automatic(const struct record *record, json_t *stored)
{
	struct outcome outcome = { .time = record->sample.time,
				   .state = SLO_COMPLIANT,
				   .requests = NAN,
				   .error_rate = NAN,
				   .unanswered = NAN };
	json_t *object = json_pack("{sn}", "name");

	json_object_update_new(object, outcome__to_json(&outcome));
	json_object_update(object, stored);
	return object;
}

static void amend(json_t *outcomes, json_t *amendment)
{
	double end = json_number_at(amendment, "time");

	for (size_t i = json_array_size(outcomes); i--;) {
		json_t *outcome = json_array_get(outcomes, i);
		double ahead = json_number_at(outcome, "time") - end;

		if (ahead < -SAME_TIME)
			return;
		if (ahead < SAME_TIME && json_equal(json_object_get(outcome, "name"),
						    json_object_get(amendment, "name")))
			json_object_update(outcome, amendment);
	}
}

void outcomes_recall(const struct record *record, const char *name, json_t *outcomes)
{
	json_t *stored;
	size_t at;

	json_array_foreach(json_object_get(record->remarks, AMENDMENTS), at, stored)
		amend(outcomes, stored);
	json_array_foreach(json_object_get(record->remarks, AUTOMATIC), at, stored)
		if (!name || !strcasecmp(name, json_text_at(stored, "name")))
			json_array_append_new(outcomes, recall_automatic(record, stored));
	for (size_t i = 0; i < record->extra_count; i++) {
		const struct extra *extra = &record->extras[i];
		int length = (int)strlen(extra->name) - (int)strlen(PREFIX OUTCOME_MARKER);
		char found[EXTRA_NAME_MAX];

		if (length <= 0 || isnan(extra->value))
			continue;
		snprintf(found, sizeof(found), "%.*s", length, extra->name + strlen(PREFIX));
		if (!strcmp(extra->name, COLUMN(found, OUTCOME_MARKER)) &&
		    (!name || !strcasecmp(name, found)))
			json_array_append_new(outcomes, recall(record, found));
	}
}
