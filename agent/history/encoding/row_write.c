#include <stdlib.h>
#include <string.h>

#include "agent/history/encoding/row.h"

_Static_assert(MEASURED_FEATURE_COUNT <= LAYOUT_NAMES_MAX, "a layout holds every feature");

void layout_write(struct bytes *out)
{
	bytes__put_count(out, MEASURED_FEATURE_COUNT);
	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++)
		bytes__put_text(out, feature_names[feature]);
	bytes__put_count(out, FAULT_COUNT);
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		bytes__put_text(out, fault_infos[fault]->name);
	field_layout_write(out);
}

/* A bit for each feature that changed, then the exact value of those. */
static void put_features(struct bytes *out, float *previous, const float *features)
{
	uint8_t changed[(MEASURED_FEATURE_COUNT + 7) / 8] = { 0 };

	for (int i = 0; i < MEASURED_FEATURE_COUNT; i++)
		if (features[i] != previous[i] && !(isnan(features[i]) && isnan(previous[i])))
			changed[i / 8] |= 1 << i % 8;
	bytes__put(out, changed, sizeof(changed));
	for (int i = 0; i < MEASURED_FEATURE_COUNT; i++)
		if (changed[i / 8] >> i % 8 & 1)
			bytes__put_float(out, features[i]);
	memcpy(previous, features, MEASURED_FEATURE_COUNT * sizeof(*features));
}

/* 0 is missing. */
static void put_probability(struct bytes *out, float probability)
{
	bytes__put_count(out,
			 isnan(probability) ? 0 : 1 + lroundf(probability * PROBABILITY_STEPS));
}

static void put_evidence(struct bytes *out, const struct evidence *evidence, size_t count)
{
	bytes__put_count(out, count);
	for (size_t i = 0; i < count; i++) {
		bytes__put_text(out, evidence[i].feature);
		bytes__put_text(out, evidence[i].unit);
		bytes__put_float(out, evidence[i].value);
		bytes__put_rough(out, evidence[i].weight);
	}
}

static void put_parties(struct bytes *out, const struct party *parties, size_t count)
{
	bytes__put_count(out, count);
	for (size_t i = 0; i < count; i++)
		party_write(out, &parties[i]);
}

static void put_finding(struct bytes *out, const struct finding *finding)
{
	bytes__put_text(out, finding->name);
	bytes__put_count(out, finding->severity);
	bytes__put_count(out, finding->caused_by + 1);
	bytes__put_text(out, finding->where);
	bytes__put_text(out, finding->summary);
	bytes__put_text(out, finding->advice);
	put_probability(out, finding->probability);
	put_evidence(out, finding->evidence, finding->evidence_count);
	put_parties(out, finding->culprits, finding->culprit_count);
	put_parties(out, finding->victims, finding->victim_count);
	finding_fields_write(out, finding);
}

static void put_verdict(struct bytes *out, const struct verdict *verdict)
{
	for (int fault = 0; fault < FAULT_COUNT; fault++) {
		put_probability(out, verdict->probabilities[fault]);
		if (isnan(verdict->probabilities[fault]))
			bytes__put_text(out, verdict->not_assessed[fault]);
	}
	put_probability(out, verdict->stall_probability);
	put_evidence(out, verdict->attributed, verdict->attributed_count);
	bytes__put_count(out, verdict->finding_count);
	for (size_t i = 0; i < verdict->finding_count; i++)
		put_finding(out, &verdict->findings[i]);
}

void row_write_values(struct bytes *out, struct row_base *base, const struct record *record)
{
	char *remarks = json_dumps(record->remarks, JSON_OUTPUT | JSON_COMPACT);
	uint64_t milliseconds = llround(record->sample.time * 1000);

	bytes__put_count(out, milliseconds - base->milliseconds);
	base->milliseconds = milliseconds;
	bytes__put_count(out, record->missed << 1 | record->sample.gap);
	bytes__put_rough(out, record->tick_us);
	put_features(out, base->features, record->sample.features);
	put_verdict(out, &record->verdict);
	bytes__put_count(out, record->extra_count);
	for (size_t i = 0; i < record->extra_count; i++) {
		bytes__put_text(out, record->extras[i].name);
		bytes__put_double(out, record->extras[i].value);
	}
	bytes__put_text(out, remarks);
	free(remarks);
}

/* Only the run of buckets from the first that counted to the last. */
static void put_histogram(struct bytes *out, const struct histogram *histogram)
{
	size_t first = 0, end = HISTOGRAM_BUCKETS;

	while (end && !histogram->buckets[end - 1])
		end--;
	while (first < end && !histogram->buckets[first])
		first++;
	bytes__put_text(out, histogram->name);
	bytes__put_count(out, histogram->place + 1);
	bytes__put_count(out, first);
	bytes__put_count(out, end - first);
	bytes__put_rough(out, histogram->sum_ns);
	for (size_t i = first; i < end; i++)
		bytes__put_count(out, histogram->buckets[i]);
}

/* What repeats from row to row is kept apart from the values, so that it compresses as one run. */
void row_write_details(struct bytes *out, const struct sample *sample)
{
	bytes__put_count(out, sample->place_count);
	for (size_t i = 0; i < sample->place_count; i++) {
		bytes__put_count(out, sample->places[i].kind);
		bytes__put_count(out, sample->places[i].key);
		bytes__put_text(out, sample->places[i].name);
	}
	bytes__put_count(out, sample->reading_count);
	for (size_t i = 0; i < sample->reading_count; i++) {
		bytes__put_count(out, sample->readings[i].place + 1);
		bytes__put_count(out, sample->readings[i].feature);
	}
	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++)
		bytes__put_count(out, sample->worst_places[feature] + 1);
	for (size_t i = 0; i < sample->reading_count; i++)
		bytes__put_rough(out, sample->readings[i].value);
	bytes__put_count(out, sample->histogram_count);
	for (size_t i = 0; i < sample->histogram_count; i++)
		put_histogram(out, &sample->histograms[i]);
	bytes__put_count(out, sample->tally_count);
	for (size_t i = 0; i < sample->tally_count; i++) {
		bytes__put_text(out, sample->tallies[i].name);
		bytes__put_text(out, sample->tallies[i].label);
		bytes__put_count(out, sample->tallies[i].place + 1);
		bytes__put_count(out, sample->tallies[i].count);
	}
}
