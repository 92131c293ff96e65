/*
 * Learns one objective, interval by interval. It knows no clock, thread or file, so the agent and
 * the replay of a recording share it.
 */
#pragma once

#include "agent/slo/learn/baseline.h"
#include "agent/slo/learn/ensemble.h"
#include "agent/slo/learn/forecast.h"
#include "agent/slo/learn/lesson.h"

#define ATTRIBUTIONS_MAX 8

enum explanation {
	EXPLANATION_NONE,      /* no violation, or no model yet */
	EXPLANATION_HOST,      /* the attributed metrics */
	EXPLANATION_ELSEWHERE, /* no host metric explains it */
	EXPLANATION_UNLEARNED, /* no model explains it, but a pressure is far out of its range */
};

struct attribution {
	int metric;
	float value, weight;
};

struct assessment {
	float probability; /* of a violation, by the best model; NaN if there is none */
	enum explanation explanation;
	int unusual;	       /* the metric behind EXPLANATION_UNLEARNED */
	unsigned int measured; /* a bit for each resource that has a metric */
	size_t count;
	struct attribution attributed[ATTRIBUTIONS_MAX]; /* heaviest first */
};

/* All zero knows nothing. */
struct student {
	struct ensemble ensemble;
	struct score score;			    /* of whichever model was in use */
	size_t mistakes, unlearned[RESOURCE_COUNT]; /* since the last lesson */
	size_t patience;
	size_t baseline_age; /* compliant intervals seen when it was computed, plus one */
	struct baseline baseline;
	struct examples examples;
	struct forecast forecast;
};

void student__release(struct student *student);

/* Assess an interval with what was known before it, then remember it. */
void student__observe(struct student *student, const struct metrics *metrics, enum slo_state state,
		      struct assessment *assessment);

/* The lesson that is due, or NULL. Give it back, studied, before asking for another. */
struct lesson *student__next_lesson(struct student *student);
void student__learn(struct student *student, struct lesson *lesson);

/* What it lacks for a first model, as a sentence in `out`; NULL if it has one. */
const char *student__waiting(const struct student *student, char *out, size_t size);

/* Keep the list heaviest first; what does not fit is dropped. */
void assessment__attribute(struct assessment *assessment, struct attribution attribution);
