#include "agent/history/moment.h"

#include "model/base/text.h"

static json_t *histograms_to_json(const struct sample *sample)
{
	json_t *list = json_array();

	for (size_t i = 0; i < sample->histogram_count; i++) {
		const struct histogram *histogram = &sample->histograms[i];
		int place = histogram->place;
		json_t *buckets = json_array();

		for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
			json_array_append_new(buckets, json_integer(histogram->buckets[bucket]));
		json_array_append_new(
			list,
			json_pack("{sososo}", "name", json_text(histogram->name), "place",
				  json_text(place == NO_PLACE ? NULL : sample->places[place].name),
				  "buckets", buckets));
	}
	return list;
}

json_t *moment__to_json(const struct moment *moment)
{
	const struct sample *sample = &moment->observation->sample;
	json_t *object = observation__to_json(moment->observation);
	json_t *extras = moment->extra_count ? json_object() : NULL;

	for (size_t i = 0; i < moment->extra_count; i++)
		json_object_set_new(extras, PRINTABLE(moment->extras[i].name),
				    json_measure(moment->extras[i].value));
	if (extras)
		json_object_set_new(object, "extras", extras);
	if (moment->remarks)
		json_object_set_new(object, "remarks", json_loads(moment->remarks, 0, NULL));
	if (sample->place_count || sample->tally_count)
		json_object_set_new(object, "detail", sample__detail_to_json(sample));
	if (sample->histogram_count)
		json_object_set_new(object, "histograms", histograms_to_json(sample));
	return object;
}
