#include "tools/cli/view/period.h"

#include <stdio.h>
#include <time.h>

#include "tools/cli/source.h"
#include "util/array.h"
#include "util/error.h"

#define ROUNDING_SECONDS 0.001

int period_clamp(struct source *source, struct span *span)
{
	double first, last;
	int err = source__extent(source, &first, &last);

	if (err)
		return err;
	if (isnan(first))
		return error_set(ENODATA, "there are no samples yet");
	if (span->since > last + ROUNDING_SECONDS || span->until < first - ROUNDING_SECONDS)
		return error_set(ENODATA, "no samples in that period; they run from %s to %s",
				 LOCAL_TIME(first), LOCAL_TIME(last));
	span->since = fmax(span->since, first);
	span->until = fmin(span->until, last);
	return 0;
}

struct span period_with_slack(struct span span)
{
	return (struct span){ span.since - ROUNDING_SECONDS, span.until + ROUNDING_SECONDS,
			      span.details, false };
}

char *period_words(char *out, size_t size, double seconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "d", 86400 }, { "h", 3600 }, { "min", 60 }, { "s", 1 } };
	double whole = round(seconds);

	for (size_t i = 0; i + 1 < ARRAY_SIZE(units); i++) {
		double large = floor(whole / units[i].seconds);
		double small = floor(fmod(whole, units[i].seconds) / units[i + 1].seconds);

		if (large >= 1) {
			snprintf(out, size, small ? "%.0f %s %.0f %s" : "%.0f %s", large,
				 units[i].name, small, units[i + 1].name);
			return out;
		}
	}
	return seconds < 0.9995 ? unit_format(out, size, seconds * 1000, "ms")
				: unit_format(out, size, seconds, "s");
}

char *period_clock(char *out, size_t size, const char *format, double time)
{
	struct tm parts;

	if (!(fabs(time) < 1e15) || !localtime_r(&(time_t){ time }, &parts) ||
	    !strftime(out, size, format, &parts))
		snprintf(out, size, "-");
	return out;
}

double latency_edge(int bucket)
{
	return bucket == HISTOGRAM_BUCKETS - 1 ? INFINITY : ldexp(0.001, bucket);
}

char *latency_words(char *out, size_t size, double milliseconds)
{
	return milliseconds < 0.9995 ? unit_format(out, size, milliseconds * 1000, "us")
				     : unit_format(out, size, milliseconds, "ms");
}
