#include "util/timestamp.h"

#include <math.h>

#include "tests/fuzz/fuzz.h"

/* Whatever parses must read back the same once it is printed. */
static void check_round_trip(double seconds)
{
	char printed[TIMESTAMP_TEXT_MAX];
	double again;

	timestamp_format(printed, seconds);
	if (seconds > 0 && seconds < 1e10 &&
	    (timestamp_parse(printed, NULL, &again) || fabs(again - seconds) > 0.001))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	double seconds;
	int offset;

	for (enum date_order order = DATE_ORDER_UNKNOWN; order <= DATE_DAY_FIRST; order++)
		if (!timestamp_parse(text, &(struct timestamp_opts){ .order = order }, &seconds))
			check_round_trip(seconds);
	timestamp_parse_clock(text, &seconds);
	timestamp_parse_zone(text, &offset);
	free(text);
	return 0;
}
