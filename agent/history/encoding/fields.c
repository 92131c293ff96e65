#include "agent/history/encoding/fields.h"

#include <limits.h>
#include <math.h>
#include <string.h>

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
#define MEMBER(owner, name, type) \
	{ #name, TYPE_##type, offsetof(struct owner, name), sizeof(((struct owner *)0)->name) }
#define FIELD(name, type) MEMBER(party, name, type)

/* Each list ends in one with no name. */
static const struct field party_fields[] = {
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
	{ 0 },
};

/* Those that follow a finding's parties. */
static const struct field finding_fields[] = {
	MEMBER(finding, seconds_left, ROUGH),
	MEMBER(finding, has_stack, COUNT),
	MEMBER(finding, stack, TEXT),
	{ 0 },
};

static const char format_1[] =
	"\6" "pid\0\0" "processes\0\0" "comm\0\2" "cgroup\0\2" "share\0\1" "stalled\0\1";
// clang-format on

static void write_layout(struct bytes *out, const struct field *fields)
{
	size_t count = 0;

	while (fields[count].name)
		count++;
	bytes__put_count(out, count);
	for (size_t i = 0; i < count; i++) {
		bytes__put_text(out, fields[i].name);
		bytes__put_count(out, fields[i].type);
	}
}

void field_layout_write(struct bytes *out)
{
	write_layout(out, party_fields);
	write_layout(out, finding_fields);
}

static void read_layout(struct field_list *list, struct cursor *in, const struct field *fields)
{
	list->count = in->left ? cursor__count_to(in, FIELDS_MAX) : 0;
	for (size_t i = 0; i < list->count; i++) {
		const char *name = cursor__text(in);

		list->types[i] = cursor__count_to(in, TYPE_COMMS);
		list->ours[i] = NULL;
		for (const struct field *field = fields; field->name; field++)
			if (field->type == list->types[i] && !strcmp(field->name, name))
				list->ours[i] = field;
	}
}

void field_layout__read(struct field_layout *layout, struct cursor *in)
{
	struct cursor fixed = { (const uint8_t *)format_1, sizeof(format_1) - 1, false };

	read_layout(&layout->party, in->left ? in : &fixed, party_fields);
	read_layout(&layout->finding, in, finding_fields);
}

static void put_comms(struct bytes *out, const struct comms *comms)
{
	bytes__put_count(out, comms->count + 1);
	for (int i = 0; i < comms->count; i++)
		bytes__put_text(out, comms->of[i]);
}

static void write_fields(struct bytes *out, const struct field *fields, const void *owner)
{
	for (size_t i = 0; fields[i].name; i++) {
		const void *value = (const char *)owner + fields[i].offset;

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

static void read_fields(struct cursor *in, const struct field_list *layout, void *owner)
{
	for (size_t i = 0; i < layout->count; i++) {
		const struct field *field = layout->ours[i];
		struct comms unused;
		void *value = field ? (char *)owner + field->offset : (char *)&unused;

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

void party_write(struct bytes *out, const struct party *party)
{
	write_fields(out, party_fields, party);
}

void party_read(struct cursor *in, const struct field_layout *layout, struct party *party)
{
	*party = unknown_party;
	read_fields(in, &layout->party, party);
}

void finding_fields_write(struct bytes *out, const struct finding *finding)
{
	write_fields(out, finding_fields, finding);
}

void finding_fields_read(struct cursor *in, const struct field_layout *layout,
			 struct finding *finding)
{
	finding->seconds_left = NAN;
	finding->has_stack = false;
	*finding->stack = '\0';
	read_fields(in, &layout->finding, finding);
}
