/* One sample of the history, and the stretch of time that a reader asks for. */
#pragma once

#include <math.h>

#include "agent/monitor.h"

#define EXTRA_NAME_MAX 96
#define EXTRAS_MAX 128

/* A number that is no feature, such as a service's response time. */
struct extra {
	char name[EXTRA_NAME_MAX];
	double value;
};

/* Everything that it points to, names and units included, is good only during the visit. */
struct moment {
	const struct observation *observation; /* its sample has no charges */
	const struct extra *extras;
	size_t extra_count;
	const char *remarks; /* the text of a JSON object, or NULL */
};

struct span {
	double since, until; /* seconds since the epoch, inclusive */
	bool details;	     /* also read places, readings, histograms and tallies */
};

#define ALL_TIME ((struct span){ -INFINITY, INFINITY, false })

/* Anything but 0 ends the scan, and is its result. */
typedef int (*moment_visitor)(void *context, const struct moment *moment);

/* As observation__to_json(), and "extras", "remarks", "detail" and "histograms" if it has them. */
json_t *moment__to_json(const struct moment *moment);
