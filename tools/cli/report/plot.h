/* The parts of an SVG chart. Values run up from `floor` to `ceiling`. */
#pragma once

#include <stdio.h>

struct plot {
	FILE *out;
	double top, left, width, height; /* of the area inside the axes */
	double floor, ceiling;
};

/* Wide plots share their margins, so that their times line up down the page. */
struct plot plot_wide(FILE *out, double height, double ceiling);
struct plot plot_small(FILE *out, double ceiling);

/* `description` is for those who cannot see the chart. */
void plot__open(const struct plot *plot, const char *description);
void plot__close(const struct plot *plot);

/* `fraction` runs from 0 at the left to 1 at the right. */
double plot__x(const struct plot *plot, double fraction);
double plot__y(const struct plot *plot, double value);

void plot__value_axis(const struct plot *plot, const char *unit);
void plot__time_axis(const struct plot *plot, double since, double until);
void plot__label_below(const struct plot *plot, double fraction, const char *text);
void plot__label_left(const struct plot *plot, double value, const char *class, const char *text);

/* A rectangle between two fractions and two values. `tip` may be NULL. */
struct box {
	double from, to, low, high;
};

void plot__box(const struct plot *plot, struct box box, const char *class, const char *tip);

enum steps_shape {
	STEPS_LINE,
	STEPS_AREA
};

/* Equal steps across the plot. A missing value leaves a gap. */
void plot__steps(const struct plot *plot, const float *values, size_t count, enum steps_shape shape,
		 const char *class);
