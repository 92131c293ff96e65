#include "model/tan/selection.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

#define LEAST_METRIC_COST 0.001
/* How many metrics in a row may fail to pay, in the hope that a later one makes up for them. */
#define PATIENCE 2

struct search {
	const struct dataset *dataset;
	const struct tan_opts *opts;
	bool logarithmic;
	struct tan_members chosen;
	struct tan_candidate *candidates; /* by feature */
	bool *excluded;
	struct tan_merit *merits; /* of adding each to the chosen */
};

static double rate(struct tan_merit merit)
{
	return (merit.accuracy + merit.smoothed) / 2;
}

static int prepare_candidate(void *context, size_t feature, unsigned int worker)
{
	struct search *search = context;
	const struct tan_layout *layout = search->chosen.layout;
	struct tan_candidate *candidate = &search->candidates[feature];
	struct tan_column *column = &candidate->column;

	(void)worker;
	column->values = calloc(layout->length, sizeof(*column->values));
	column->without = calloc(layout->folds + 1, sizeof(*column->without));
	candidate->links = calloc(search->chosen.constraints->max_metrics * (layout->folds + 1),
				  sizeof(*candidate->links));
	if (!column->values || !column->without || !candidate->links)
		return error_no_memory();
	tan_column__fill(column, layout, dataset__column(search->dataset, feature),
			 search->logarithmic, search->opts);
	search->excluded[feature] =
		search->chosen.constraints->excluded[feature] || column->low == column->high;
	return 0;
}

static void add_member(struct tan_members *members, struct tan_candidate *candidate)
{
	for (; candidate->linked < members->count; candidate->linked++)
		tan_column__link(
			&candidate->column, &members->list[candidate->linked]->column,
			members->layout,
			&candidate->links[candidate->linked * (members->layout->folds + 1)]);
	members->list[members->count++] = candidate;
}

static int try_candidate(void *context, size_t feature, unsigned int worker)
{
	struct search *search = context;
	struct tan_members trial = search->chosen;

	(void)worker;
	if (search->excluded[feature])
		return 0;
	add_member(&trial, &search->candidates[feature]);
	search->merits[feature] = tan_members__assess(&trial);
	return 0;
}

/* Add the best candidate to the chosen. False if there is none left. */
static bool add_best(struct search *search, struct tan_merit *merit)
{
	size_t count = search->dataset->feature_count, best = count;

	parallel_for(count, search->opts->threads, try_candidate, search);
	for (size_t i = 0; i < count; i++)
		if (!search->excluded[i] &&
		    (best == count || rate(search->merits[i]) > rate(search->merits[best])))
			best = i;
	if (best == count)
		return false;
	search->excluded[best] = true;
	add_member(&search->chosen, &search->candidates[best]);
	*merit = search->merits[best];
	return true;
}

/*
 * What a further metric must add to the rating. The best of many useless ones adds a little by
 * chance, and more where rows are few, so charge half the standard error of the accuracy.
 */
static double metric_cost(const struct tan_layout *layout, double accuracy)
{
	double spread = 1.0 / layout->support[TAN_COMPLIANT] + 1.0 / layout->support[TAN_VIOLATING];
	double standard_error = sqrt(fmax(accuracy * (1 - accuracy), 0) * spread) / 2;

	return LEAST_METRIC_COST + standard_error / 2;
}

static void grow(struct search *search, double *accuracy, double *rating)
{
	struct tan_members *chosen = &search->chosen;
	const struct tan_constraints *constraints = chosen->constraints;
	struct tan_merit merit;
	size_t kept = 0;
	double paid = 0;

	*rating = -INFINITY;
	for (size_t i = 0; i < constraints->forced_count; i++)
		add_member(chosen, &search->candidates[constraints->forced[i]]);
	if (chosen->count)
		merit = tan_members__assess(chosen);
	else if (!add_best(search, &merit))
		return;
	do {
		if (kept)
			paid += metric_cost(chosen->layout, merit.accuracy);
		if (rate(merit) - paid > *rating) {
			*rating = rate(merit) - paid;
			*accuracy = merit.accuracy;
			kept = chosen->count;
		}
		progress__report(search->opts->progress,
				 search->logarithmic ? "selecting on logs" : "selecting",
				 chosen->count, constraints->max_metrics);
	} while (chosen->count < constraints->max_metrics && chosen->count - kept < PATIENCE &&
		 add_best(search, &merit));
	chosen->count = kept;
}

/* Fit on every row, and undo the standardisation. */
static int write_metrics(const struct search *search, struct tan *tan)
{
	const struct tan_members *chosen = &search->chosen;
	struct tan_node nodes[TAN_MAX_METRICS];

	tan_members__fit(chosen, chosen->layout->folds, nodes);
	for (size_t i = 0; i < chosen->count; i++) {
		const struct tan_node *node = &nodes[i];
		const struct tan_candidate *candidate = chosen->list[node->member];
		const struct tan_column *own = &candidate->column;
		const struct tan_column *above =
			node->parent < 0 ? own : &chosen->list[nodes[node->parent].member]->column;
		struct tan_metric *metric = &tan->metrics[tan->metric_count++];

		*metric = (struct tan_metric){
			.name = strdup(
				search->dataset->feature_names[candidate - search->candidates]),
			.parent = node->parent,
			.low = own->low,
			.high = own->high,
			.log_scale = own->log_scale,
		};
		if (!metric->name)
			return error_no_memory();
		for (int state = 0; state < TAN_STATES; state++) {
			double slope = node->given[state].slope * own->spread / above->spread;

			metric->given[state].slope = slope;
			metric->given[state].intercept = own->centre - slope * above->centre +
							 node->given[state].intercept * own->spread;
			metric->given[state].variance =
				node->given[state].variance * own->spread * own->spread;
		}
	}
	return 0;
}

static int run_search(struct search *search, struct tan *tan, double *rating)
{
	int err = parallel_for(search->dataset->feature_count, search->opts->threads,
			       prepare_candidate, search);

	if (err)
		return err;
	grow(search, &tan->selection_accuracy, rating);
	if (!search->chosen.count)
		return error_set(EDOM,
				 "no metric to learn from: each is constant, empty or banned");
	return write_metrics(search, tan);
}

int tan_select(struct tan *tan, const struct dataset *dataset, const struct tan_layout *layout,
	       const struct tan_constraints *constraints, bool logarithmic,
	       const struct tan_opts *opts, double *rating)
{
	size_t count = dataset->feature_count;
	struct search search = {
		.dataset = dataset,
		.opts = opts,
		.logarithmic = logarithmic,
		.chosen = { .constraints = constraints, .layout = layout },
		.candidates = calloc(count + 1, sizeof(*search.candidates)),
		.excluded = calloc(count + 1, sizeof(*search.excluded)),
		.merits = calloc(count + 1, sizeof(*search.merits)),
	};
	int err = search.candidates && search.excluded && search.merits
			  ? run_search(&search, tan, rating)
			  : error_no_memory();

	for (size_t i = 0; search.candidates && i < count; i++) {
		free(search.candidates[i].column.values);
		free(search.candidates[i].column.without);
		free(search.candidates[i].links);
	}
	free(search.candidates);
	free(search.excluded);
	free(search.merits);
	return err;
}
