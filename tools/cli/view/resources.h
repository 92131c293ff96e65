/* The four resources, and the features that give a first look at each, the most telling first. */
#pragma once

#include "agent/features/sample.h"

#define RESOURCE_PANELS 4
#define GAUGES_PER_PANEL 6

struct gauge {
	const char *label;
	enum feature feature;
	const char *unit; /* optional: a shorter name for its unit */
};

struct resource_panel {
	const char *title;
	unsigned collectors; /* a bit for each whose faults belong here */
	struct gauge gauges[GAUGES_PER_PANEL];
};

extern const struct resource_panel resource_panels[RESOURCE_PANELS];

/* The top of a chart of values up to `peak`: never so low that an idle host's noise looks large. */
double chart_ceiling(double peak, const char *unit);
