#include "agent/resources/services/saved.h"

#include <math.h>
#include <stdio.h>

#include "util/text.h"

#define LARGEST_VALUE 1e9
#define KEY_MAX (4 * ENDPOINT_NAME_MAX)

static const struct field {
	const char *name;
	size_t offset;
} fields[] = {
#define FIELD(name)                                 \
	{                                           \
#name, offsetof(struct usual, name) \
	}
	FIELD(response_ms),	FIELD(parked), FIELD(prompt_reused), FIELD(resting), FIELD(closed),
	FIELD(traffic_seconds), { 0 },
};

static float *value_of(struct usual *usual, const struct field *field)
{
	return (float *)((char *)usual + field->offset);
}

json_t *saved_parse(const char *text)
{
	json_t *saved = text ? json_loads(text, 0, NULL) : NULL;

	if (json_is_object(saved))
		return saved;
	json_decref(saved);
	return json_object();
}

void saved_recall(const json_t *saved, struct endpoint *endpoint)
{
	struct usual usual = { .has_worked = true, .known = true };
	const json_t *entry;
	char key[KEY_MAX];

	if (!endpoint->is_named || endpoint->tracker.usual.known)
		return;
	entry = json_object_get(saved, text_valid_utf8(key, sizeof(key), endpoint->name));
	for (const struct field *field = fields; field->name; field++) {
		double value = json_number_at(entry, field->name);

		if (!(value >= 0 && value < LARGEST_VALUE))
			return;
		*value_of(&usual, field) = value;
	}
	endpoint->tracker.usual = usual;
}

char *saved_update(json_t *saved, const struct endpoints *endpoints)
{
	for (size_t i = 0; i < endpoints->count; i++) {
		struct endpoint *endpoint = endpoints->all[i];
		json_t *entry;
		char key[KEY_MAX];

		if (!endpoint->is_named || !endpoint->tracker.usual.known)
			continue;
		entry = json_object();
		for (const struct field *field = fields; field->name; field++)
			json_object_set_new(
				entry, field->name,
				json_measure(*value_of(&endpoint->tracker.usual, field)));
		/* An object keeps its order, so the longest unseen come first. */
		json_object_del(saved, text_valid_utf8(key, sizeof(key), endpoint->name));
		json_object_set_new(saved, key, entry);
	}
	while (json_object_size(saved) > ENDPOINTS_MAX)
		json_object_del(saved, json_object_iter_key(json_object_iter(saved)));
	return json_dumps(saved, JSON_OUTPUT | JSON_COMPACT);
}
