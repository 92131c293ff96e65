#include "agent/history/encoding/fields.h"

#include <limits.h>
#include <string.h>

#include "util/array.h"
#include "util/text.h"

/* These numbers are stored. */
enum field_type {
	TYPE_COUNT = 0, /* int */
	TYPE_ROUGH = 1, /* float */
	TYPE_TEXT = 2,	/* char[] */
	TYPE_COMMS = 3, /* struct comms */
};

struct field {
	const char *name;
	enum field_type type;
	size_t offset, size;
};

// clang-format off
#define FIELD(name, type) \
	{ #name, TYPE_##type, offsetof(struct party, name), sizeof(unknown_party.name) }

static const struct field fields[] = {
	FIELD(pid, COUNT),
	FIELD(processes, COUNT),
	FIELD(comm, TEXT),
	FIELD(cgroup, TEXT),
	FIELD(share, ROUGH),
	FIELD(stalled, ROUGH),
	FIELD(service, TEXT),
	FIELD(user, TEXT),
	FIELD(nice, ROUGH),
	FIELD(parent_pid, COUNT),
	FIELD(parent_comm, TEXT),
	FIELD(children, COMMS),
};

static const char format_1[] =
	"\6" "pid\0\0" "processes\0\0" "comm\0\2" "cgroup\0\2" "share\0\1" "stalled\0\1";
// clang-format on

void field_layout_write(struct bytes *out)
{
	bytes__put_count(out, ARRAY_SIZE(fields));
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		bytes__put_text(out, fields[i].name);
		bytes__put_count(out, fields[i].type);
	}
}

void field_layout__read(struct field_layout *layout, struct cursor *in)
{
	struct cursor fixed = { (const uint8_t *)format_1, sizeof(format_1) - 1, false };

	if (!in->left)
		in = &fixed;
	layout->count = cursor__count_to(in, FIELDS_MAX);
	for (size_t i = 0; i < layout->count; i++) {
		const char *name = cursor__text(in);

		layout->types[i] = cursor__count_to(in, TYPE_COMMS);
		layout->ours[i] = NULL;
		for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields);
		     field++)
			if (field->type == layout->types[i] && !strcmp(field->name, name))
				layout->ours[i] = field;
	}
}

static void put_comms(struct bytes *out, const struct comms *comms)
{
	bytes__put_count(out, comms->count + 1);
	for (int i = 0; i < comms->count; i++)
		bytes__put_text(out, comms->of[i]);
}

void party_write(struct bytes *out, const struct party *party)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const void *value = (const char *)party + fields[i].offset;

		if (fields[i].type == TYPE_COUNT)
			bytes__put_count(out, *(const int *)value);
		else if (fields[i].type == TYPE_ROUGH)
			bytes__put_rough(out, *(const float *)value);
		else if (fields[i].type == TYPE_TEXT)
			bytes__put_text(out, value);
		else
			put_comms(out, value);
	}
}

static void take_comms(struct cursor *in, struct comms *comms)
{
	int stored = (int)cursor__count_to(in, in->left + 1) - 1;

	comms->count = stored < CHILDREN_MAX ? stored : CHILDREN_MAX;
	for (int i = 0; i < stored; i++) {
		const char *comm = cursor__text(in);

		if (i < CHILDREN_MAX)
			text_copy(comms->of[i], COMM_LENGTH, comm);
	}
}

void party_read(struct cursor *in, const struct field_layout *layout, struct party *party)
{
	*party = unknown_party;
	for (size_t i = 0; i < layout->count; i++) {
		const struct field *field = layout->ours[i];
		struct comms unused;
		void *value = field ? (char *)party + field->offset : (char *)&unused;

		if (layout->types[i] == TYPE_COUNT)
			*(int *)value = cursor__count_to(in, INT_MAX);
		else if (layout->types[i] == TYPE_ROUGH)
			*(float *)value = cursor__rough(in);
		else if (layout->types[i] == TYPE_TEXT)
			text_copy(value, field ? field->size : sizeof(unused), cursor__text(in));
		else
			take_comms(in, value);
	}
}
