#pragma once

/* The top of a chart of values up to `peak`: never so low that an idle host's noise looks large. */
double chart_ceiling(double peak, const char *unit);
