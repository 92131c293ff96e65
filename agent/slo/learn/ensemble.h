/* A bounded set of TANs, scored on recent intervals. The best is used. */
#pragma once

#include "agent/slo/learn/score.h"
#include "model/tan/tan.h"

#define ENSEMBLE_MAX 8

struct member {
	struct tan *tan;
	struct tan_scorer scorer;
	size_t id;
	size_t last_used;    /* on the ensemble's clock */
	int resource;	     /* the one whose pressure it last explained a violation with, or -1 */
	double validated;    /* cross-validated balanced accuracy */
	struct score later;  /* on every interval since */
	struct score recent; /* on the last few of each state */
};

/* All zero is empty. */
struct ensemble {
	size_t count;
	size_t induced;			     /* ever; the newest member's id */
	size_t clock;			     /* intervals scored */
	struct member members[ENSEMBLE_MAX]; /* best first */
};

/*
 * Takes `tan` over. In a full set it replaces the member that has been of no use for longest, but
 * never the last to have explained a resource: a cause may stay away for weeks.
 */
struct member *ensemble__add(struct ensemble *ensemble, struct tan *tan, double validated);
void ensemble__release(struct ensemble *ensemble);

void ensemble__score(struct ensemble *ensemble, const struct metrics *metrics,
		     enum slo_state state);

/* Put the best first, after scores were set by hand. */
void ensemble__rank(struct ensemble *ensemble);

/* Whether the one in use has been right about recent intervals. */
bool ensemble__fits(const struct ensemble *ensemble);

double member__probability(const struct member *member, const struct metrics *metrics);

/* Cross-validated at first, then on the intervals that followed. */
double member__accuracy(const struct member *member);

/* On intervals that it did not train on: in cross-validation, and on those that followed. */
bool member__beats_chance(const struct member *member);

/* The best that beats chance, or NULL. */
const struct member *ensemble__in_use(const struct ensemble *ensemble);

/* Whether its alarms mean something, even if it misses violations of other kinds. */
bool member__is_credible(const struct member *member);
