#include "model/tan/tan.h"

#include <stdlib.h>

void tan__free(struct tan *tan)
{
	if (!tan)
		return;
	for (int state = 0; state < TAN_STATES; state++)
		free(tan->state_names[state]);
	for (size_t i = 0; i < tan->metric_count; i++)
		free(tan->metrics[i].name);
	free(tan);
}

static struct tan_step lower_metric(const struct tan_metric *metric, int input)
{
	struct tan_step step = {
		.input = input,
		.parent = metric->parent,
		.low = metric->low,
		.high = metric->high,
		.log_gain = metric->log_scale ? 1 / metric->log_scale : 0,
		.offset = 0.5 * log(metric->given[TAN_COMPLIANT].variance /
				    metric->given[TAN_VIOLATING].variance),
	};

	for (int state = 0; state < TAN_STATES; state++)
		step.given[state] = (struct tan_gaussian){
			.intercept = metric->given[state].intercept,
			.slope = metric->given[state].slope,
			.precision = 1 / metric->given[state].variance,
		};
	return step;
}

size_t tan__lower(const struct tan *tan, const char *const *names, size_t count,
		  struct tan_scorer *scorer)
{
	size_t absent = 0;

	*scorer = (struct tan_scorer){
		.count = tan->metric_count,
		.prior_log_odds = log(tan->prior / (1 - tan->prior)),
	};
	for (size_t i = 0; i < tan->metric_count; i++) {
		int input = find_name(names, count, tan->metrics[i].name);

		scorer->steps[i] = lower_metric(&tan->metrics[i], input);
		absent += input < 0;
	}
	return absent;
}

void tan__predict(const struct tan *tan, const struct dataset *dataset, label_set *predicted)
{
	const float *columns[TAN_MAX_METRICS] = { 0 };
	float features[TAN_MAX_METRICS];
	struct tan_scorer scorer;

	/* Gather only the model's own metrics from each row. */
	tan__lower(tan, (const char *const *)dataset->feature_names, dataset->feature_count,
		   &scorer);
	for (int i = 0; i < scorer.count; i++) {
		if (scorer.steps[i].input != TAN_NONE)
			columns[i] = dataset__column(dataset, scorer.steps[i].input);
		scorer.steps[i].input = i;
	}
	for (size_t row = 0; row < dataset->rows; row++) {
		for (int i = 0; i < TAN_MAX_METRICS; i++)
			features[i] = columns[i] ? columns[i][row] : NAN;
		predicted[row] = LABEL(tan_scorer__score(&scorer, features, NULL) > 0);
	}
}

void tan_scorer__emit(const struct tan_scorer *scorer, FILE *out, const char *name)
{
	fprintf(out, "const struct tan_scorer %s = { %d, %a, {\n", name, scorer->count,
		scorer->prior_log_odds);
	for (const struct tan_step *step = scorer->steps; step < scorer->steps + scorer->count;
	     step++) {
		fprintf(out, "\t{ %d, %d, %af, %af, %af, %a, {\n", step->input, step->parent,
			step->low, step->high, step->log_gain, step->offset);
		for (int state = 0; state < TAN_STATES; state++)
			fprintf(out, "\t\t{ %a, %a, %a },\n", step->given[state].intercept,
				step->given[state].slope, step->given[state].precision);
		fputs("\t} },\n", out);
	}
	fputs("} };\n", out);
}
