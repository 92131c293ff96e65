#include "agent/slo/learn/metrics.h"

#include <math.h>
#include <string.h>

#include "agent/core/sample.h"
#include "util/array.h"

const char *const slo_state_names[] = { "compliant", "violating", "unknown" };

const char *const metric_names[METRIC_COUNT] = {
	[METRIC_LEVEL] = "slo_level",
#define FEATURE(name, ...) \
	[FEATURE_##name] = #name, [METRIC_VARIANCE(FEATURE_##name)] = #name "_var",
#include "resources.def"
};

enum slo_state state_of_truth(enum truth violated)
{
	if (violated == TRUTH_UNKNOWN)
		return SLO_UNKNOWN;
	return violated == TRUTH_YES ? SLO_VIOLATING : SLO_COMPLIANT;
}

void moments__add(struct moments *moments, const float features[MEASURED_FEATURE_COUNT])
{
	for (int i = 0; i < MEASURED_FEATURE_COUNT; i++) {
		double step = features[i] - moments->of[i].mean;

		if (!isfinite(step))
			continue;
		moments->of[i].mean += step / ++moments->of[i].count;
		moments->of[i].squares += step * (features[i] - moments->of[i].mean);
	}
}

void moments__summarise(const struct moments *moments, struct metrics *metrics)
{
	for (int i = 0; i < MEASURED_FEATURE_COUNT; i++) {
		double count = moments->of[i].count;

		metrics->of[i] = count ? moments->of[i].mean : NAN;
		metrics->of[METRIC_VARIANCE(i)] = count > 1 ? moments->of[i].squares / count : NAN;
	}
	metrics->of[METRIC_LEVEL] = NAN;
}

void metrics__blank(struct metrics *metrics, int feature)
{
	metrics->of[FEATURE_MEASURED(feature)] = NAN;
	metrics->of[METRIC_VARIANCE(FEATURE_MEASURED(feature))] = NAN;
}

int metric_find(const char *name)
{
	for (int metric = 0; name && metric < METRIC_COUNT; metric++)
		if (!strcmp(metric_names[metric], name))
			return metric;
	return -1;
}

int metric_of_feature(int feature)
{
	int measured = FEATURE_MEASURED(feature);

	return feature == FEATURE_VARIANCE(measured) ? METRIC_VARIANCE(measured) : measured;
}

const struct feature_info *metric_info(int metric)
{
	int measured = FEATURE_MEASURED(metric);

	return &feature_infos[metric == measured ? measured : FEATURE_VARIANCE(measured)];
}

enum subsystem metric_subsystem(int metric)
{
	return metric_info(metric)->subsystem;
}

static enum resource_id resource_of(int feature)
{
	/* Each resource's features follow its name. */
	static const struct {
		int resource, feature;
	} names[] = {
#define RESOURCE(name) { RESOURCE_##name, -1 },
#define FEATURE(name, ...) { -1, FEATURE_##name },
#include "resources.def"
	};
	enum resource_id resource = NO_RESOURCE;

	for (size_t i = 0; names[i].feature != feature; i++)
		if (names[i].resource >= 0)
			resource = names[i].resource;
	return resource;
}

bool metric_may_explain(int metric)
{
	int feature = FEATURE_MEASURED(metric);

	return feature != FEATURE_sample_length && feature != FEATURE_threads_sampled &&
	       resource_of(feature) != RESOURCE_services;
}

bool metric_is_pressure(int metric)
{
	return metric < MEASURED_FEATURE_COUNT && feature_infos[metric].scale == SCALE_FREE &&
	       metric_subsystem(metric) != SUBSYSTEM_none;
}

static double negligible_amount(const char *unit)
{
	static const struct {
		const char *unit;
		double amount;
	} amounts[] = {
		{ "share", 0.05 }, { "s/s", 0.05 }, { "ms", 1 },   { "s", 1 },
		{ "B", 64e6 },	   { "B/s", 1e6 },  { "1/s", 50 }, { "pages/s", 100 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		if (!strcmp(unit, amounts[i].unit))
			return amounts[i].amount;
	return strstr(unit, "/s") ? 50 : 0.2;
}

double metric_rise(int metric, double value, double usual)
{
	double negligible = negligible_amount(feature_infos[FEATURE_MEASURED(metric)].unit);

	if (metric >= MEASURED_FEATURE_COUNT)
		return (sqrt(value) + negligible) / (sqrt(usual) + negligible);
	/* Below zero, as of a filesystem that is being emptied, is no load at all. */
	return ((value < 0 ? 0 : value) + negligible) / ((usual < 0 ? 0 : usual) + negligible);
}
