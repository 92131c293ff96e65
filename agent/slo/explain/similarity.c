#include "agent/slo/explain/similarity.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define SHARED_LEAST 0.25
#define FAULT_STRENGTH 1.0
#define EVIDENCE_STRENGTH 0.5
#define CULPRIT_STRENGTH 0.5
#define UNEXPLAINED_STRENGTH 1.5

static void strengthen(json_t *signature, const char *prefix, const char *name, double strength)
{
	char key[128];

	if (!*name)
		return;
	snprintf(key, sizeof(key), "%s%s", prefix, name);
	if (strength > json_number_value(json_object_get(signature, key)))
		json_object_set_new(signature, key, json_real(strength));
}

static void add_evidence(json_t *signature, const json_t *evidence, double strength)
{
	const json_t *each;
	size_t i;

	json_array_foreach(evidence, i, each)
		strengthen(signature, "", json_text_at(each, "feature"), strength);
}

/* A fault that held for a moment of a long incident says little about it. */
static void add_finding(json_t *signature, const json_t *finding, double samples)
{
	const json_t *culprit = json_array_get(json_object_get(finding, "culprits"), 0);
	double share = fmin(json_number_value(json_object_get(finding, "samples")) / samples, 1);

	strengthen(signature, "fault:", json_text_at(finding, "name"), FAULT_STRENGTH * share);
	strengthen(signature, "culprit:", json_text_at(culprit, "comm"), CULPRIT_STRENGTH * share);
	add_evidence(signature, json_object_get(finding, "evidence"), EVIDENCE_STRENGTH * share);
}

static void add_objective(json_t *signature, const json_t *objective)
{
	json_t *own = json_object_get(objective, "signature"), *strength;
	bool unexplained = json_is_false(json_object_get(objective, "explained"));
	const char *feature;

	json_object_foreach(own, feature, strength)
		strengthen(signature, "", feature, json_number_value(strength));
	strengthen(signature, "slo:", json_text_at(objective, "name"), EVIDENCE_STRENGTH);
	if (unexplained)
		strengthen(signature, "unexplained:", json_text_at(objective, "name"),
			   UNEXPLAINED_STRENGTH);
}

/* {part: strength}, from the objectives, the faults and the stock TAN. */
static json_t *signature_of(const json_t *incident)
{
	const json_t *objectives = json_object_get(incident, "slo"), *each;
	double samples = json_number_value(json_object_get(incident, "samples"));
	json_t *signature = json_object();
	size_t i;

	json_array_foreach(objectives, i, each)
		add_objective(signature, each);
	json_array_foreach(json_object_get(incident, "findings"), i, each)
		add_finding(signature, each, samples);
	if (!json_array_size(objectives))
		add_evidence(signature,
			     json_object_get(json_object_get(incident, "stall"), "attributed"),
			     EVIDENCE_STRENGTH);
	return signature;
}

/* `shared`, if not NULL, receives the parts that are strong in both. */
static double dot(json_t *a, const json_t *b, json_t *shared)
{
	const char *part;
	json_t *value;
	double sum = 0;

	json_object_foreach(a, part, value) {
		double own = json_number_value(value);
		double other = json_number_value(json_object_get(b, part));

		sum += own * other;
		if (shared && fmin(own, other) >= SHARED_LEAST)
			json_array_append_new(shared, json_string(part));
	}
	return sum;
}

static json_t *compare(json_t *signature, const json_t *other)
{
	json_t *theirs = signature_of(other), *shared = json_array(), *match = NULL;
	double cosine = dot(signature, theirs, shared) /
			sqrt(dot(signature, signature, NULL) * dot(theirs, theirs, NULL));

	if (cosine >= SIMILARITY_LEAST) {
		match = json_deep_copy(other);
		json_object_set_new(match, "similarity", json_measure(cosine));
		json_object_set(match, "shared", shared);
	}
	json_decref(shared);
	json_decref(theirs);
	return match;
}

static double similarity_of(const json_t *match)
{
	return json_number_value(json_object_get(match, "similarity"));
}

json_t *incidents_like(const json_t *incident, const json_t *incidents, size_t limit)
{
	json_t *signature = signature_of(incident), *matches = json_array();
	const json_t *other;
	size_t i;

	json_array_foreach(incidents, i, other) {
		size_t place = 0;
		json_t *match;

		if (json_equal(json_object_get(other, "id"), json_object_get(incident, "id")))
			continue;
		match = compare(signature, other);
		if (!match)
			continue;
		while (similarity_of(json_array_get(matches, place)) > similarity_of(match))
			place++;
		json_array_insert_new(matches, place, match);
		json_array_remove(matches, limit);
	}
	json_decref(signature);
	return matches;
}
