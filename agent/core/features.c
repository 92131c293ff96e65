#include "agent/core/features.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "util/array.h"

const char *const subsystem_names[] = { "cpu", "memory", "disk", "network", "none" };

const char *const feature_names[FEATURE_COUNT] = {
#define FEATURE(name, ...)                                                        \
	[FEATURE_##name] = #name, [FEATURE_MEAN(FEATURE_##name)] = #name "_mean", \
	[FEATURE_VARIANCE(FEATURE_##name)] = #name "_var",
#include "resources.def"
};

const struct feature_info feature_infos[FEATURE_COUNT] = {
#define FEATURE(name, unit, scale, subsystem, label, meaning)                                   \
	[FEATURE_##name] = { unit, scale, SUBSYSTEM_##subsystem, label, meaning },              \
	[FEATURE_MEAN(FEATURE_##name)] = { unit, scale, SUBSYSTEM_##subsystem,                  \
					   label " (recent mean)", "Trailing mean of " #name }, \
	[FEATURE_VARIANCE(FEATURE_##name)] = { "(" unit ")^2", scale, SUBSYSTEM_##subsystem,    \
					       label " (variance)",                             \
					       "Trailing variance of " #name },
#include "resources.def"
};

int feature_find(const char *name)
{
	for (int feature = 0; feature < FEATURE_COUNT; feature++)
		if (!strcasecmp(feature_names[feature], name))
			return feature;
	return -1;
}

char *unit_format(char *out, size_t size, double value, const char *unit)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T" };
	static const struct {
		const char *unit;
		double seconds, from;
	} long_times[] = { { "days", 86400, 2 * 86400 }, { "h", 3600, 7200 }, { "min", 60, 600 } };
	size_t prefix = 0;

	if (isnan(value)) {
		snprintf(out, size, "-");
		return out;
	}
	if (!strcmp(unit, "share")) {
		/* Anything smaller would get an exponent. */
		snprintf(out, size,
			 fabs(value) >= 1e-6 && fabs(value) < 0.0995 ? "%.2g%%" : "%.0f%%",
			 value * 100);
		return out;
	}
	if (!strcmp(unit, "ms") && value >= 999.5) {
		value /= 1000;
		unit = "s";
	}
	for (size_t i = 0; !strcmp(unit, "s") && i < ARRAY_SIZE(long_times); i++) {
		if (value >= long_times[i].from) {
			value /= long_times[i].seconds;
			unit = long_times[i].unit;
		}
	}
	for (; fabs(value) >= 999.5 && prefix < 4; prefix++)
		value /= 1000;
	if (unit[0] == 'B')
		snprintf(out, size, "%.3g %s%s", value, prefixes[prefix], unit);
	else if (!strcmp(unit, "1/s"))
		snprintf(out, size, "%.3g%s/s", value, prefixes[prefix]);
	else
		snprintf(out, size, fabs(value) < 10 ? "%.2g%s%s%s" : "%.0f%s%s%s", value,
			 prefixes[prefix], *unit ? " " : "", unit);
	return out;
}
