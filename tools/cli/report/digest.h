/* All that a report says, gathered in one pass and in memory that does not grow with the period. */
#pragma once

#include "agent/history/source.h"
#include "tools/cli/view/histogram_set.h"
#include "tools/cli/view/strip.h"

#define REPORT_SLICES 426
#define ROSTER_MAX 64

/* Parties over a whole fault. Their shares are weighted by the seconds that they were seen. */
struct roster {
	double seconds;
	size_t count;
	struct party parties[ROSTER_MAX];
};

/* One track over the period. `seconds` is 0 for a fault that never held. */
struct course {
	size_t track, episodes;
	double seconds, start, end;
	double harm; /* seconds weighted by severity */
	struct finding worst;
	struct roster culprits, victims;
	double sums[MEASURED_FEATURE_COUNT];
	size_t counts[MEASURED_FEATURE_COUNT];
	float highest_probability;
	size_t unassessed_samples;
	char not_assessed[sizeof(((struct verdict *)NULL)->not_assessed[0])];
	size_t last_sample;
};

struct digest {
	char host[256];
	long incident;	   /* 0 unless the report is of one */
	struct span focus; /* what is summed up; the charts of an incident show more */
	bool started;
	size_t samples;
	double seconds, faulty_seconds;
	struct strip *strip;
	struct course courses[TRACKS_MAX];
	const struct course *held[TRACKS_MAX]; /* causes first, then by harm */
	size_t held_count;
	float peaks[MEASURED_FEATURE_COUNT];
	struct histogram_set calm, troubled;
	json_t *incidents;
	json_t *attributions; /* {"slo_NAME": {metric: its latest evidence, with "violations"}} */
};

/* Of one incident if `incident` is given, and else of `span`. */
struct digest *digest__read(struct source *source, struct span span, const json_t *incident);
void digest__free(struct digest *digest);

/* A feature's median before the fault first held, and its mean while it did; or NaN. */
float digest__before(const struct digest *digest, const struct course *course,
		     enum feature feature);
float course__mean(const struct course *course, enum feature feature);

/* The fault at its worst, with the culprits and victims of its whole course. */
json_t *course__to_json(const struct course *course);
