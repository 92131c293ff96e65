/* A series for each listener and peer that the newest sample lists, which bounds them. */
#include <string.h>

#include "agent/daemon/state.h"
#include "util/array.h"
#include "util/text.h"

static const struct {
	const char *name, *help;
	enum place_kind kind;
	enum feature feature;
	double scale;
} families[] = {
	{ "stalldx_listener_response_seconds", "A listener's typical response time.",
	  PLACE_LISTENER, FEATURE_response_time, 1e-3 },
	{ "stalldx_listener_usual_seconds", "Its usual response time.", PLACE_LISTENER,
	  FEATURE_response_usual, 1e-3 },
	{ "stalldx_listener_requests_waiting", "Connections on which its client spoke last.",
	  PLACE_LISTENER, FEATURE_requests_waiting, 1 },
	{ "stalldx_listener_accept_queue", "Connections that it has yet to accept.", PLACE_LISTENER,
	  FEATURE_accept_queue, 1 },
	{ "stalldx_listener_requests_late", "Its late requests; absent unless there is a fault.",
	  PLACE_LISTENER, FEATURE_requests_late, 1 },
	{ "stalldx_peer_response_seconds",
	  "A peer's typical response time, as seen from this host.", PLACE_PEER,
	  FEATURE_response_time, 1e-3 },
	{ "stalldx_peer_usual_seconds", "Its usual response time.", PLACE_PEER,
	  FEATURE_response_usual, 1e-3 },
	{ "stalldx_peer_requests_waiting", "Connections on which this host spoke last.", PLACE_PEER,
	  FEATURE_requests_waiting, 1 },
	{ "stalldx_peer_requests_late", "Late requests to it; absent unless there is a fault.",
	  PLACE_PEER, FEATURE_upstream_late, 1 },
	{ "stalldx_peer_connects_hanging", "Connections that it does not acknowledge; likewise.",
	  PLACE_PEER, FEATURE_connects_hanging, 1 },
	{ "stalldx_peer_connects_failing", "Connects a second that it refuses; likewise.",
	  PLACE_PEER, FEATURE_connects_failing, 1 },
};

/* Two series of one name would fail the whole scrape. */
static bool repeats_a_name(const struct sample *sample, const struct place *place)
{
	for (const struct place *earlier = sample->places; earlier < place; earlier++)
		if (earlier->kind == place->kind &&
		    !strcmp(PRINTABLE(earlier->name), PRINTABLE(place->name)))
			return true;
	return false;
}

void services_write_metrics(const struct sample *sample, struct exposition *out)
{
	for (size_t f = 0; f < ARRAY_SIZE(families); f++) {
		exposition__family(out, families[f].name, "gauge", families[f].help);
		for (size_t i = 0; i < sample->reading_count; i++) {
			const struct reading *reading = &sample->readings[i];
			const struct place *place = &sample->places[reading->place];

			if (reading->feature == (int)families[f].feature &&
			    place->kind == families[f].kind && !repeats_a_name(sample, place))
				exposition__value(
					out,
					LABELS(place->kind == PLACE_PEER ? "peer" : "listener",
					       PRINTABLE(place->name)),
					reading->value * families[f].scale);
		}
	}
}
