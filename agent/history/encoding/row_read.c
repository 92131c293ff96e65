#include "agent/history/encoding/row.h"
#include "util/text.h"

#define TAKE_TEXT(field) text_copy(field, sizeof(field), cursor__text(in))

void layout__read(struct layout *layout, struct cursor *in)
{
	layout->feature_count = cursor__count_to(in, LAYOUT_NAMES_MAX);
	for (size_t i = 0; i < layout->feature_count; i++) {
		int feature = feature_find(cursor__text(in));

		layout->features[i] = feature < MEASURED_FEATURE_COUNT ? feature : -1;
	}
	layout->fault_count = cursor__count_to(in, LAYOUT_NAMES_MAX);
	for (size_t i = 0; i < layout->fault_count; i++)
		layout->faults[i] = fault_find(cursor__text(in));
	field_layout__read(&layout->fields, in);
	in->failed |= in->left > 0;
}

static void take_features(struct cursor *in, const struct layout *layout, float *previous,
			  float *features)
{
	const uint8_t *changed = cursor__take(in, (layout->feature_count + 7) / 8);

	for (size_t i = 0; changed && i < layout->feature_count; i++) {
		if (changed[i / 8] >> i % 8 & 1)
			previous[i] = cursor__float(in);
		if (layout->features[i] >= 0)
			features[layout->features[i]] = previous[i];
	}
}

static float take_probability(struct cursor *in)
{
	size_t steps = cursor__count_to(in, PROBABILITY_STEPS + 1);

	return steps ? (steps - 1.0F) / PROBABILITY_STEPS : NAN;
}

static size_t take_evidence(struct cursor *in, struct evidence *evidence, size_t most)
{
	size_t count = cursor__count_to(in, most);

	for (size_t i = 0; i < count; i++) {
		TAKE_TEXT(evidence[i].feature);
		TAKE_TEXT(evidence[i].unit);
		evidence[i].value = cursor__float(in);
		evidence[i].weight = cursor__rough(in);
	}
	return count;
}

static size_t take_parties(struct cursor *in, const struct layout *layout, struct party *parties)
{
	size_t count = cursor__count_to(in, PARTIES_MAX);

	for (size_t i = 0; i < count; i++)
		party_read(in, &layout->fields, &parties[i]);
	return count;
}

static void take_finding(struct cursor *in, const struct layout *layout, struct finding *finding)
{
	size_t cause;

	TAKE_TEXT(finding->name);
	finding->fault = fault_find(finding->name);
	finding->severity = cursor__count_to(in, SEVERITY_HIGH);
	cause = cursor__count_to(in, layout->fault_count);
	finding->caused_by = cause ? layout->faults[cause - 1] : -1;
	finding->cause_place = 0;
	TAKE_TEXT(finding->where);
	TAKE_TEXT(finding->summary);
	TAKE_TEXT(finding->advice);
	finding->probability = take_probability(in);
	finding->evidence_count = take_evidence(in, finding->evidence, EVIDENCE_MAX);
	finding->culprit_count = take_parties(in, layout, finding->culprits);
	finding->victim_count = take_parties(in, layout, finding->victims);
	finding_fields_read(in, &layout->fields, finding);
}

static void take_verdict(struct cursor *in, const struct layout *layout, struct verdict *verdict)
{
	for (int fault = 0; fault < FAULT_COUNT; fault++) {
		verdict->probabilities[fault] = NAN;
		text_copy(verdict->not_assessed[fault], sizeof(verdict->not_assessed[fault]),
			  RECORDED_EARLIER);
	}
	for (size_t i = 0; i < layout->fault_count; i++) {
		float probability = take_probability(in);
		const char *reason = isnan(probability) ? cursor__text(in) : "";
		int fault = layout->faults[i];

		if (fault < 0)
			continue;
		verdict->probabilities[fault] = probability;
		text_copy(verdict->not_assessed[fault], sizeof(verdict->not_assessed[fault]),
			  reason);
	}
	verdict->stall_probability = take_probability(in);
	verdict->attributed_count = take_evidence(in, verdict->attributed, ATTRIBUTED_MAX);
	verdict->finding_count = cursor__count_to(in, FINDINGS_MAX);
	for (size_t i = 0; i < verdict->finding_count; i++)
		take_finding(in, layout, &verdict->findings[i]);
}

void row_read_values(struct cursor *in, const struct layout *layout, struct row_base *base,
		     struct record *record)
{
	struct sample *sample = &record->sample;
	const char *remarks;
	uint64_t flags;

	sample__clear(sample);
	base->milliseconds = base->milliseconds + cursor__count(in);
	sample->time = base->milliseconds / 1000.0;
	flags = cursor__count(in);
	sample->gap = flags & 1;
	record->missed = flags >> 1;
	record->tick_us = cursor__rough(in);
	take_features(in, layout, base->features, sample->features);
	sample->elapsed = sample->features[FEATURE_sample_length];
	take_verdict(in, layout, &record->verdict);
	record__clear_extras(record);
	for (size_t left = cursor__count_to(in, EXTRAS_MAX); left; left--) {
		const char *name = cursor__text(in);

		record__add_extra(record, name, cursor__double(in));
	}
	remarks = cursor__text(in);
	record->remarks = *remarks ? json_loads(remarks, 0, NULL) : NULL;
}

static int take_place(struct cursor *in, const struct sample *sample)
{
	return (int)cursor__count_to(in, sample->place_count) - 1;
}

static void take_readings(struct cursor *in, const struct layout *layout, struct sample *sample)
{
	size_t count = cursor__count_to(in, in->left);
	struct cursor keys = *in;

	for (size_t i = 0; i < 2 * count; i++)
		cursor__count(in);
	for (size_t i = 0; i < layout->feature_count; i++) {
		int place = take_place(in, sample);

		if (layout->features[i] >= 0)
			sample->worst_places[layout->features[i]] = place;
	}
	for (size_t i = 0; i < count && !in->failed; i++) {
		int place = take_place(&keys, sample);
		uint64_t stored = cursor__count(&keys);
		float value = cursor__rough(in);

		if (stored < layout->feature_count && layout->features[stored] >= 0)
			sample__note(sample, place, layout->features[stored], value);
	}
	in->failed |= keys.failed;
}

static void take_histogram(struct cursor *in, struct sample *sample)
{
	struct histogram histogram = { .name = cursor__text(in) };
	size_t first, count;
	float sum;

	histogram.place = take_place(in, sample);
	first = cursor__count_to(in, HISTOGRAM_BUCKETS);
	count = cursor__count_to(in, HISTOGRAM_BUCKETS - first);
	sum = cursor__rough(in);
	histogram.sum_ns = sum > 0 && sum < 0x1p64F ? sum : 0;
	for (size_t i = 0; i < count; i++)
		histogram.buckets[first + i] = cursor__count(in);
	sample__add_histogram(sample, &histogram);
}

void row_read_details(struct cursor *in, const struct layout *layout, struct sample *sample)
{
	for (size_t left = cursor__count_to(in, in->left); left && !in->failed; left--) {
		enum place_kind kind = cursor__count_to(in, PLACE_LAST);
		uint64_t key = cursor__count(in);

		sample__add_place(sample, kind, key, cursor__text(in));
	}
	take_readings(in, layout, sample);
	for (size_t left = cursor__count_to(in, in->left); left && !in->failed; left--)
		take_histogram(in, sample);
	for (size_t left = cursor__count_to(in, in->left); left && !in->failed; left--) {
		const char *name = cursor__text(in);
		const char *label = cursor__text(in);
		int place = take_place(in, sample);

		sample__add_tally(sample, name, place, label, cursor__count(in));
	}
}
