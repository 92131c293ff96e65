#include "tools/cli/view/ceiling.h"

#include <math.h>
#include <string.h>

#include "util/array.h"

static const struct {
	const char *unit;
	double ceiling;
} lowest_ceilings[] = {
	{ "B", 1e6 }, { "B/s", 1e6 }, { "1/s", 100 }, { "pages/s", 100 }, { "ms", 10 },
};

double chart_ceiling(double peak, const char *unit)
{
	static const double round_numbers[] = { 1, 2, 4, 6, 8, 10 };
	double wanted = fmax(peak, 1), decade;

	if (!strcmp(unit, "share") && !(peak > 1.1))
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(lowest_ceilings); i++)
		if (!strcmp(unit, lowest_ceilings[i].unit))
			wanted = fmax(wanted, lowest_ceilings[i].ceiling);
	decade = pow(10, floor(log10(wanted)));
	for (size_t i = 0; i < ARRAY_SIZE(round_numbers); i++)
		if (round_numbers[i] * decade >= wanted)
			return round_numbers[i] * decade;
	return wanted;
}
