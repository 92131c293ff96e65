#include "agent/core/collect/collector.h"

static int open_services(struct collector *collector)
{
	(void)collector;
	return 0;
}

static int drain_services(struct collector *collector, struct sample *sample)
{
	(void)collector;
	sample__note_blind_spot(sample, FEATURE_response_time, "sockets are not sampled");
	return 0;
}

static void close_services(struct collector *collector)
{
	(void)collector;
}

const struct resource services_resource = {
	.collector = { "services", 1, open_services, drain_services, close_services },
	.panel.title = "Services",
	.panel.gauges = {
		{ 0, "response", FEATURE_response_time, NULL },
		{ 1, "waiting", FEATURE_requests_waiting, NULL },
	},
};
