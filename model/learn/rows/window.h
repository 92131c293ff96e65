/* Features over a column's last N rows. Their names, mean10(x) and sd10(x), say how to make them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define WINDOW_MAX_ROWS 1000

enum window_statistic {
	WINDOW_MEAN,
	WINDOW_DEVIATION,
};

struct window_feature {
	enum window_statistic statistic;
	size_t rows;
	char column[512];
};

/* The feature's name. Release with free(). */
char *window_name(enum window_statistic statistic, size_t rows, const char *column);

/* Whether `name` is one that window_name() makes, and if so its parts. */
bool window_feature__parse(struct window_feature *feature, const char *name);

/* The statistic of the values that are not missing, in any order; NaN if there are none. */
float window_summarise(enum window_statistic statistic, const double *values, size_t count);
