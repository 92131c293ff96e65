#include "agent/slo/learn/examples.h"

#include <sys/param.h>

void examples__add(struct examples *examples, enum slo_state state, const struct metrics *metrics)
{
	examples->rows[state][examples->seen[state]++ % EXAMPLES_KEPT] = *metrics;
}

size_t examples__count(const struct examples *examples, enum slo_state state)
{
	return MIN(examples->seen[state], EXAMPLES_KEPT);
}

const struct metrics *examples__at(const struct examples *examples, enum slo_state state,
				   size_t age)
{
	return &examples->rows[state][(examples->seen[state] - 1 - age) % EXAMPLES_KEPT];
}

bool examples__suffice(const struct examples *examples)
{
	return MIN(examples->seen[SLO_COMPLIANT], examples->seen[SLO_VIOLATING]) >= EXAMPLES_NEEDED;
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
