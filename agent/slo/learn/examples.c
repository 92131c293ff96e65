#include "agent/slo/learn/examples.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void examples__add(struct examples *examples, enum slo_state state, const struct metrics *metrics)
{
	struct metrics **rows = examples->rows[state];
	size_t *held = &examples->held[state];
	struct metrics *row =
		*held == (examples->limit ?: EXAMPLES_KEPT) ? rows[--*held] : malloc(sizeof(*row));

	if (!row)
		return;
	*row = *metrics;
	for (size_t age = (*held)++; age; age--)
		rows[age] = rows[age - 1];
	rows[0] = row;
	examples->seen[state]++;
}

void examples__retract(struct examples *examples, enum slo_state state,
		       const struct metrics *metrics)
{
	struct metrics **rows = examples->rows[state];
	size_t age = 0;

	/* By their bytes, so that missing values are equal. */
	while (age < examples->held[state] && memcmp((const char *)rows[age], (const char *)metrics,
						     HOST_METRIC_COUNT * sizeof(float)) != 0)
		age++;
	if (age == examples->held[state])
		return;
	free(rows[age]);
	for (examples->held[state]--; age < examples->held[state]; age++)
		rows[age] = rows[age + 1];
}

void examples__copy(struct examples *to, const struct examples *from)
{
	for (int state = 0; state < SLO_KNOWN_STATES; state++)
		for (size_t age = from->held[state]; age--;)
			examples__add(to, state, from->rows[state][age]);
}

void examples__release(struct examples *examples)
{
	for (int state = 0; state < SLO_KNOWN_STATES; state++)
		while (examples->held[state])
			free(examples->rows[state][--examples->held[state]]);
}

size_t examples__count(const struct examples *examples, enum slo_state state)
{
	return examples->held[state];
}

const struct metrics *examples__at(const struct examples *examples, enum slo_state state,
				   size_t age)
{
	return examples->rows[state][age];
}

bool examples__suffice(const struct examples *examples)
{
	return MIN(examples->held[SLO_COMPLIANT], examples->held[SLO_VIOLATING]) >= EXAMPLES_NEEDED;
}

struct dataset *examples__dataset(const struct examples *examples, size_t limit,
				  size_t metric_count)
{
	size_t compliant = MIN(examples__count(examples, SLO_COMPLIANT), limit);
	size_t violating = MIN(examples__count(examples, SLO_VIOLATING), limit);
	size_t left[SLO_KNOWN_STATES] = { compliant, violating };
	struct dataset *dataset = dataset__new(compliant + violating, metric_names, metric_count);

	if (!dataset || dataset__add_states(dataset)) {
		dataset__free(dataset);
		return NULL;
	}
	for (size_t row = 0; row < dataset->rows; row++) {
		bool violation = !left[SLO_COMPLIANT] ||
				 left[SLO_VIOLATING] * compliant > left[SLO_COMPLIANT] * violating;
		const struct metrics *metrics =
			examples__at(examples, violation, --left[violation]);

		dataset->labels[row] = violation ? LABEL_VIOLATING : LABEL_COMPLIANT;
		for (size_t metric = 0; metric < metric_count; metric++)
			dataset__column(dataset, metric)[row] = metrics->of[metric];
	}
	return dataset;
}
