/* The feature vector: the measured features, then their trailing means, then their variances. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum feature {
#define FEATURE(name, ...) FEATURE_##name,
#include "resources.def"
	MEASURED_FEATURE_COUNT
};

#define FEATURE_MEAN(feature) (MEASURED_FEATURE_COUNT + (feature))
#define FEATURE_VARIANCE(feature) (2 * MEASURED_FEATURE_COUNT + (feature))
#define FEATURE_MEASURED(feature) ((feature) % MEASURED_FEATURE_COUNT)

enum {
	FEATURE_COUNT = 3 * MEASURED_FEATURE_COUNT
};

/* How many samples, the current one included, a trailing mean or variance covers. */
#define TRAILING_SAMPLES 4

enum feature_scale {
	ABSOLUTE,
	SCALE_FREE
};

/* What a slow service can be put down to. */
enum subsystem {
	SUBSYSTEM_cpu,
	SUBSYSTEM_memory,
	SUBSYSTEM_disk,
	SUBSYSTEM_network,
	SUBSYSTEM_COUNT,
	SUBSYSTEM_none = SUBSYSTEM_COUNT
};

struct feature_info {
	const char *unit;
	enum feature_scale scale;
	enum subsystem subsystem;
	const char *label;
	const char *meaning;
};

extern const char *const subsystem_names[SUBSYSTEM_none + 1];
extern const char *const feature_names[FEATURE_COUNT];
extern const struct feature_info feature_infos[FEATURE_COUNT];

/* The feature of that name in any letter case, or -1. */
int feature_find(const char *name);

/* A value as an operator would say it: "41%", "16 ms", "1.2 MB/s". Returns `out`. */
char *unit_format(char *out, size_t size, double value, const char *unit);

/* The same, living until the end of the enclosing block. */
#define WITH_UNIT(value, unit) unit_format((char[48]){ 0 }, 48, value, unit)

/* The last few measured vectors. All zero is an empty window. */
struct trailing {
	float rows[TRAILING_SAMPLES][MEASURED_FEATURE_COUNT];
	size_t seen;
};

/* Add the measured part of `features` to the window, and fill in the rest of it. */
void trailing__extend(struct trailing *trailing, float features[FEATURE_COUNT]);
