/* The stored fields of a party. A layout names them, so the list may change in any way. */
#pragma once

#include "agent/core/owners/party.h"
#include "util/bytes.h"

#define FIELDS_MAX 64

struct field;

/* How to read the parties of one layout. */
struct field_layout {
	size_t count;
	uint8_t types[FIELDS_MAX];
	const struct field *ours[FIELDS_MAX]; /* NULL for one that this release lacks */
};

void field_layout_write(struct bytes *out);

/* With no input left, the layout is of store format 1, which had a fixed list. */
void field_layout__read(struct field_layout *layout, struct cursor *in);

void party_write(struct bytes *out, const struct party *party);

/* A field that the layout lacks is not known. */
void party_read(struct cursor *in, const struct field_layout *layout, struct party *party);
