#include "agent/core/findings/verdict.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "agent/core/classifier/debounce.h"

void verdict__copy(struct verdict *to, const struct verdict *from)
{
	memcpy(to, from,
	       offsetof(struct verdict, findings) + from->finding_count * sizeof(struct finding));
}

bool finding__same(const struct finding *a, const struct finding *b)
{
	return !strcmp(a->name, b->name) &&
	       (!fault_info(a->fault)->per_place || !strcmp(a->where, b->where));
}

float verdict__seconds_left(const struct verdict *verdict, int fault)
{
	float least = NAN;

	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].fault == fault)
			least = fminf(least, verdict->findings[i].seconds_left);
	return least;
}

bool where_is_host(const char *where)
{
	return !strcmp(where, "host") || !strncmp(where, "cpu ", strlen("cpu "));
}

uint32_t finding__place(const struct finding *finding)
{
	return crc32(0, (const Bytef *)finding->where, strlen(finding->where)) ?: 1;
}

const struct finding *verdict__cause(const struct verdict *verdict, const struct finding *effect)
{
	for (size_t i = 0; effect->caused_by >= 0 && i < verdict->finding_count; i++) {
		const struct finding *cause = &verdict->findings[i];

		if (cause->fault == effect->caused_by &&
		    (!effect->cause_place || !fault_infos[cause->fault]->per_place ||
		     effect->cause_place == finding__place(cause)))
			return cause;
	}
	return NULL;
}

/* Services are many and mostly unrelated, so only their parties can link them. */
bool finding__may_follow(const struct finding *finding, const struct finding *cause)
{
	return !finding->culprit_count && fault_info(finding->fault)->kind != KIND_SERVICE &&
	       fault_info(cause->fault)->kind != KIND_SERVICE &&
	       fault_can_cause(cause->fault, finding->fault);
}

bool verdict__is_first(const struct verdict *verdict, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (!strcmp(verdict->findings[i].name, verdict->findings[index].name))
			return false;
	return true;
}

json_t *verdict__seen_briefly(const struct verdict *verdict)
{
	bool named[FAULT_COUNT] = { 0 };
	json_t *names = json_array();

	for (size_t i = 0; i < verdict->finding_count; i++)
		if (verdict->findings[i].fault >= 0)
			named[verdict->findings[i].fault] = true;
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (!named[fault] && verdict->probabilities[fault] >= HOLDING_PROBABILITY)
			json_array_append_new(names, json_string(fault_infos[fault]->name));
	return names;
}

const char *severity_name(enum severity severity)
{
	static const char *const names[] = { "low", "medium", "high" };

	return names[severity];
}

enum severity severity_find(const char *name)
{
	enum severity severity = SEVERITY_HIGH;

	while (severity > SEVERITY_LOW && strcmp(severity_name(severity), name) != 0)
		severity--;
	return severity;
}

json_t *evidence_to_json(const struct evidence *evidence, size_t count)
{
	json_t *list = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(list, json_pack("{sososo so}", "feature",
						      json_text(evidence[i].feature), "value",
						      json_measure(evidence[i].value), "unit",
						      json_text(evidence[i].unit), "weight",
						      json_measure(evidence[i].weight)));
	return list;
}

static json_t *parties_to_json(const struct party *parties, size_t count)
{
	json_t *list = json_array();

	for (const struct party *party = parties; party < parties + count; party++)
		json_array_append_new(list, party__to_json(party));
	return list;
}

static json_t *stack_to_json(const struct finding *finding)
{
	json_t *list = finding->has_stack ? json_array() : json_null();
	char names[FINDING_STACK_MAX], *rest;

	memcpy(names, finding->stack, sizeof(names));
	for (char *name = strtok_r(names, "\n", &rest); name; name = strtok_r(NULL, "\n", &rest))
		json_array_append_new(list, json_text(name));
	return list;
}

json_t *finding__to_json(const struct finding *finding)
{
	return json_pack(
		"{so so ss so so so ss? so so so so so}", "name", json_text(finding->name),
		"probability", json_measure(finding->probability), "severity",
		severity_name(finding->severity), "where", json_text(finding->where), "summary",
		json_text(finding->summary), "advice", json_text(finding->advice), "caused_by",
		finding->caused_by < 0 ? NULL : fault_infos[finding->caused_by]->name, "evidence",
		evidence_to_json(finding->evidence, finding->evidence_count), "culprits",
		parties_to_json(finding->culprits, finding->culprit_count), "victims",
		parties_to_json(finding->victims, finding->victim_count), "seconds_left",
		json_measure(finding->seconds_left), "stack", stack_to_json(finding));
}

json_t *verdict__to_json(const struct verdict *verdict)
{
	json_t *faults = json_array(), *not_assessed = json_array();

	for (size_t i = 0; i < verdict->finding_count; i++)
		json_array_append_new(faults, finding__to_json(&verdict->findings[i]));
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (isnan(verdict->probabilities[fault]))
			json_array_append_new(not_assessed,
					      json_pack("{ssso}", "name", fault_infos[fault]->name,
							"reason",
							json_text(verdict->not_assessed[fault])));
	return json_pack("{ss so so s{soso}}", "state", verdict->finding_count ? "fault" : "normal",
			 "faults", faults, "not_assessed", not_assessed, "stall", "probability",
			 json_measure(verdict->stall_probability), "attributed",
			 evidence_to_json(verdict->attributed, verdict->attributed_count));
}
