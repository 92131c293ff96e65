/* The named fields of a party and a finding. A layout lists them, so they may change in any way. */
#pragma once

#include "agent/core/findings/verdict.h"
#include "util/bytes.h"

#define FIELDS_MAX 64

struct field;

struct field_list {
	size_t count;
	uint8_t types[FIELDS_MAX];
	const struct field *ours[FIELDS_MAX]; /* NULL for one that this release lacks */
};

/* How to read the parties and findings of one layout. */
struct field_layout {
	struct field_list party, finding;
};

void field_layout_write(struct bytes *out);

/* With no input left, the layout is of store format 1, which had a fixed list. */
void field_layout__read(struct field_layout *layout, struct cursor *in);

void party_write(struct bytes *out, const struct party *party);

/* A field that the layout lacks is not known. */
void party_read(struct cursor *in, const struct field_layout *layout, struct party *party);

/* The same for the fields that findings have gained since format 1. */
void finding_fields_write(struct bytes *out, const struct finding *finding);
void finding_fields_read(struct cursor *in, const struct field_layout *layout,
			 struct finding *finding);
