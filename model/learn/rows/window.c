#include "model/learn/rows/window.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const prefixes[] = { [WINDOW_MEAN] = "mean", [WINDOW_DEVIATION] = "sd" };

char *window_name(enum window_statistic statistic, size_t rows, const char *column)
{
	char *name;

	return asprintf(&name, "%s%zu(%s)", prefixes[statistic], rows, column) < 0 ? NULL : name;
}

bool window_feature__parse(struct window_feature *feature, const char *name)
{
	const char *prefix;
	size_t length;
	char *rest;

	feature->statistic = *name == *prefixes[WINDOW_MEAN] ? WINDOW_MEAN : WINDOW_DEVIATION;
	prefix = prefixes[feature->statistic];
	if (strncmp(name, prefix, strlen(prefix)) != 0 ||
	    !isdigit((unsigned char)name[strlen(prefix)]))
		return false;
	feature->rows = strtoul(name + strlen(prefix), &rest, 10);
	length = strlen(rest);
	if (feature->rows < 2 || feature->rows > WINDOW_MAX_ROWS || *rest != '(' ||
	    rest[length - 1] != ')' || length - 2 >= sizeof(feature->column))
		return false;
	memcpy(feature->column, rest + 1, length - 2);
	feature->column[length - 2] = '\0';
	return true;
}

/* Two passes: running sums would lose a counter's small changes beside its large value. */
float window_summarise(enum window_statistic statistic, const double *values, size_t count)
{
	double present = 0, sum = 0, squares = 0, origin = 0, mean;

	for (size_t i = 0; i < count; i++) {
		if (isnan(values[i]))
			continue;
		if (!present++)
			origin = values[i];
		sum += values[i] - origin;
	}
	if (!present)
		return NAN;
	mean = origin + sum / present;
	if (statistic == WINDOW_MEAN)
		return mean;
	for (size_t i = 0; i < count; i++)
		if (!isnan(values[i]))
			squares += (values[i] - mean) * (values[i] - mean);
	return sqrt(squares / present);
}
