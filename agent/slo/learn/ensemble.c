#include "agent/slo/learn/ensemble.h"

#include <stdlib.h>

/* The recent score remembers about this many intervals of each state. */
#define RECENT_INTERVALS 8.0
#define FITTING_ACCURACY 0.85
#define CREDIBLE_ACCURACY 0.7
#define RARE_FALSE_ALARMS 0.1

static int compare_members(const void *first, const void *second)
{
	const struct member *a = first, *b = second;
	double lead = score__balanced(&a->recent) - score__balanced(&b->recent);

	if (lead)
		return lead > 0 ? -1 : 1;
	return a->id > b->id ? -1 : 1;
}

void ensemble__rank(struct ensemble *ensemble)
{
	qsort(ensemble->members, ensemble->count, sizeof(*ensemble->members), compare_members);
}

static bool is_spare(const struct ensemble *ensemble, const struct member *member)
{
	for (size_t i = 0; i < ensemble->count; i++) {
		const struct member *other = &ensemble->members[i];

		if (other != member && other->resource == member->resource &&
		    other->last_used >= member->last_used)
			return true;
	}
	return member->resource < 0;
}

static struct member *make_room(struct ensemble *ensemble)
{
	struct member *idlest = NULL;

	if (ensemble->count < ENSEMBLE_MAX)
		return &ensemble->members[ensemble->count++];
	for (struct member *member = ensemble->members + ENSEMBLE_MAX;
	     --member > ensemble->members;)
		if (is_spare(ensemble, member) &&
		    (!idlest || member->last_used < idlest->last_used))
			idlest = member;
	idlest = idlest ? idlest : &ensemble->members[ENSEMBLE_MAX - 1];
	tan__free(idlest->tan);
	return idlest;
}

struct member *ensemble__add(struct ensemble *ensemble, struct tan *tan, double validated)
{
	struct member *member = make_room(ensemble);
	double seen = RECENT_INTERVALS / 2, right = seen * validated;

	*member = (struct member){
		.tan = tan,
		.id = ++ensemble->induced,
		.last_used = ensemble->clock,
		.resource = -1,
		.validated = validated,
		.recent = { { seen, seen }, { right, right } },
	};
	tan__lower(tan, metric_names, HOST_METRIC_COUNT, &member->scorer);
	return member;
}

void ensemble__release(struct ensemble *ensemble)
{
	while (ensemble->count)
		tan__free(ensemble->members[--ensemble->count].tan);
}

void ensemble__score(struct ensemble *ensemble, const struct metrics *metrics, enum slo_state state)
{
	ensemble->members[0].last_used = ++ensemble->clock;
	for (size_t i = 0; i < ensemble->count; i++) {
		struct member *member = &ensemble->members[i];
		double probability = member__probability(member, metrics);
		double error = probability - (state == SLO_VIOLATING);

		score__add(&member->later, state, is_right(probability, state), 1);
		/* One minus the Brier score: it tells models apart sooner than right or wrong. */
		score__add(&member->recent, state, 1 - error * error, 1 - 1 / RECENT_INTERVALS);
	}
	ensemble__rank(ensemble);
}

bool ensemble__fits(const struct ensemble *ensemble)
{
	const struct member *in_use = ensemble__in_use(ensemble);

	return in_use && score__balanced(&in_use->recent) >= FITTING_ACCURACY;
}

double member__probability(const struct member *member, const struct metrics *metrics)
{
	return tan_probability(tan_scorer__score(&member->scorer, metrics->of, NULL));
}

double member__accuracy(const struct member *member)
{
	return score__is_settled(&member->later) ? score__balanced(&member->later)
						 : member->validated;
}

bool member__beats_chance(const struct member *member)
{
	return member->validated >= CREDIBLE_ACCURACY &&
	       (!score__is_settled(&member->later) || score__beats_chance(&member->later));
}

const struct member *ensemble__in_use(const struct ensemble *ensemble)
{
	for (size_t i = 0; i < ensemble->count; i++)
		if (member__beats_chance(&ensemble->members[i]))
			return &ensemble->members[i];
	return NULL;
}

bool member__is_credible(const struct member *member)
{
	bool rarely_wrong = score__recall(&member->later, SLO_COMPLIANT) >= 1 - RARE_FALSE_ALARMS;

	return member->validated >= CREDIBLE_ACCURACY &&
	       (member__beats_chance(member) || rarely_wrong) &&
	       score__recall(&member->recent, SLO_COMPLIANT) >= CREDIBLE_ACCURACY;
}
