/*
 * One sample as bytes: its values (features, verdict, extras), and apart from them its details.
 *
 * A row names features, faults and the fields of parties by their position in a layout: the
 * lists that the writing release knew. Readers bind those by name, so each may change in any way.
 */
#pragma once

#include "agent/core/record.h"
#include "agent/history/encoding/fields.h"

#define LAYOUT_NAMES_MAX 1024
#define PROBABILITY_STEPS 1000
#define RECORDED_EARLIER "recorded before this fault was known"

/* What a row is written relative to. All zero comes before a chunk's first row. */
struct row_base {
	int64_t milliseconds;
	float features[LAYOUT_NAMES_MAX];
};

/* Where each stored feature and fault is in this release; -1 if it is gone. */
struct layout {
	size_t feature_count, fault_count;
	int features[LAYOUT_NAMES_MAX], faults[LAYOUT_NAMES_MAX];
	struct field_layout fields;
};

/* This release's layout. */
void layout_write(struct bytes *out);
void layout__read(struct layout *layout, struct cursor *in);

void row_write_values(struct bytes *out, struct row_base *base, const struct record *record);
void row_write_details(struct bytes *out, const struct sample *sample);

/* The names of histograms and tallies in the result point into the input. Damage shows as
 * `in->failed`. */
void row_read_values(struct cursor *in, const struct layout *layout, struct row_base *base,
		     struct record *record);
void row_read_details(struct cursor *in, const struct layout *layout, struct sample *sample);
