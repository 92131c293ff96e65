/*
 * Learns one objective, interval by interval. It knows no clock, thread or file, so the agent and
 * the replay of a recording share it.
 */
#pragma once

#include "agent/slo/learn/baseline.h"
#include "agent/slo/learn/ensemble.h"
#include "agent/slo/learn/forecast.h"
#include "agent/slo/learn/training.h"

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
	float probability; /* of a violation, by the model in use; NaN if there is none */
	enum explanation explanation;
	int unusual;	       /* the metric behind EXPLANATION_UNLEARNED */
	unsigned int measured; /* a bit for each resource that has a metric */
	size_t count;
	struct attribution attributed[ATTRIBUTIONS_MAX]; /* heaviest first */
};

/* All zero knows nothing. */
struct slo_learner {
	struct ensemble ensemble;
	struct score score;			     /* of whichever model was in use */
	size_t mistakes, unlearned[SUBSYSTEM_COUNT]; /* since the last training */
	size_t patience;			     /* 0 before the first training */
	bool frugal;
	size_t baseline_age; /* compliant intervals seen when it was computed, plus one */
	struct baseline baseline;
	struct examples examples;
	struct forecast forecast;
};

/* For one of many that nobody asked for: it keeps less, trains less often, and has no forecast. */
void slo_learner__make_frugal(struct slo_learner *learner);

/* Afterwards it knows nothing. */
void slo_learner__release(struct slo_learner *learner);

/* Assess an interval with what was known before it, then remember it. */
void slo_learner__observe(struct slo_learner *learner, const struct metrics *metrics,
			  enum slo_state state, struct assessment *assessment);

/* The same for an earlier interval, which was observed in the state `was`. */
void slo_learner__amend(struct slo_learner *learner, const struct metrics *metrics,
			enum slo_state was, enum slo_state state, struct assessment *assessment);

/* The training that is due, or NULL. Run it and pass it to __learn() before asking for another. */
struct training *slo_learner__next_training(struct slo_learner *learner);
void slo_learner__learn(struct slo_learner *learner, struct training *training);

/* What it lacks for a model in use, as a sentence in `out`; NULL if it has one. */
const char *slo_learner__waiting(const struct slo_learner *learner, char *out, size_t size);

/* Keep the list heaviest first; what does not fit is dropped. */
void assessment__attribute(struct assessment *assessment, struct attribution attribution);
