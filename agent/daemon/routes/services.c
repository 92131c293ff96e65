/* A series for each place that the newest sample lists, which bounds them. */
#include <string.h>

#include "agent/daemon/state.h"
#include "util/text.h"

/* Two series of one name would fail the whole scrape. */
static bool repeats_a_name(const struct sample *sample, const struct place *place)
{
	for (const struct place *earlier = sample->places; earlier < place; earlier++)
		if (earlier->kind == place->kind &&
		    !strcmp(PRINTABLE(earlier->name), PRINTABLE(place->name)))
			return true;
	return false;
}

static void write_family(const struct place_series *series, const struct sample *sample,
			 struct exposition *out)
{
	exposition__family(out, series->name, "gauge", series->help);
	for (size_t i = 0; i < sample->reading_count; i++) {
		const struct reading *reading = &sample->readings[i];
		const struct place *place = &sample->places[reading->place];

		if (reading->feature == (int)series->feature && place->kind == series->kind &&
		    !repeats_a_name(sample, place))
			exposition__value(out,
					  LABELS(place->kind == PLACE_PEER ? "peer" : "listener",
						 PRINTABLE(place->name)),
					  reading->value * series->scale);
	}
}

void services_write_metrics(const struct sample *sample, struct exposition *out)
{
	for (int id = 0; id < RESOURCE_COUNT; id++)
		for (const struct place_series *each = resources[id]->series; each && each->name;
		     each++)
			write_family(each, sample, out);
}
