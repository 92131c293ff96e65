/* The TAN at each of a range of thresholds, beside one metric alone and the first model kept. */
#include <stdlib.h>
#include <string.h>

#include "model/learn/validate/measures.h"
#include "tools/cli/model/evaluation.h"
#include "tools/cli/model/json_fields.h"
#include "tools/cli/model/progress.h"
#include "util/array.h"
#include "util/error.h"

struct sweep {
	struct task *task;
	struct comparison *moved;
	const char *baseline; /* the single metric, or NULL for the best one */
	struct tan_opts single;
	label_set *fixed; /* by the table's row: the first threshold's held-out predictions */
	bool has_fixed;
};

static int parse_range(const char *text, long *first, long *last)
{
	char *end;

	*first = strtol(text + (*text == 'p'), &end, 10);
	*last = *end == '-' ? strtol(end + 1 + (end[1] == 'p'), &end, 10) : 0;
	if (*end || *first < 1 || *last < *first || *last > 99)
		return error_set(EINVAL, "sweep: '%s' is not a range of percentiles such as 60-90",
				 text);
	return 0;
}

static struct comparison *first_inequality(struct predicate *slo)
{
	for (size_t i = 0; slo && i < slo->count; i++)
		if (strchr("<>", *slo->comparisons[i].sign))
			return &slo->comparisons[i];
	return NULL;
}

/* Overwrites `predicted`. */
static double score_fixed_model(struct sweep *sweep, label_set *predicted)
{
	const struct task *task = sweep->task;

	for (size_t row = 0; row < task->dataset->rows; row++) {
		if (!sweep->has_fixed)
			sweep->fixed[task->origins[row]] = predicted[row];
		predicted[row] = sweep->fixed[task->origins[row]];
	}
	sweep->has_fixed = true;
	return balanced_accuracy_of(task->dataset, predicted);
}

static void set_measure(json_t *object, const char *key, double value)
{
	json_object_set_new(object, key, json_measure(value));
}

static int add_validation(struct sweep *sweep, json_t *point)
{
	const struct task *task = sweep->task;
	struct learner learner = tan_learner(&task->tan.opts);
	struct folds *folds = folds__deal(task->dataset, &task->folds);
	struct validation *validation =
		folds ? cross_validate(task->dataset, folds, &learner, NULL) : NULL;
	struct measures measures;

	free(folds);
	if (!validation)
		return error_known_negative(-errno);
	measures__compute(&measures, task->dataset, validation->predicted);
	set_measure(point, "balanced_accuracy", measures.balanced_accuracy);
	set_measure(point, "detection", measures.classes[TAN_VIOLATING].recall);
	set_measure(point, "false_alarm", measures.classes[TAN_VIOLATING].false_alarm);
	set_measure(point, "fixed", score_fixed_model(sweep, validation->predicted));
	if (task->dataset->current)
		set_measure(point, "same_as_now",
			    balanced_accuracy_of(task->dataset, task->dataset->current));
	free(validation);
	return 0;
}

static int add_metrics(const struct task *task, json_t *point)
{
	struct tan *tan = tan__train(task->dataset, &task->tan.opts);
	json_t *structure;

	if (!tan)
		return error_known_negative(-errno);
	structure = tan_cli_structure(tan);
	json_object_set(point, "metrics", json_object_get(structure, "metrics"));
	json_object_set_new(point, "metric_count", json_integer(tan->metric_count));
	json_decref(structure);
	tan__free(tan);
	return 0;
}

static int measure_point(struct sweep *sweep, long percentile, json_t *point)
{
	struct task *task = sweep->task;
	double single = NAN;
	int err;

	/* Where low values are bad, the 80th percentile of badness is the 20th of the column. */
	sweep->moved->percentile = *sweep->moved->sign == '>' ? percentile : 100 - percentile;
	err = task__load(task);
	json_object_set_new(point, "percentile", json_integer(percentile));
	set_measure(point, "threshold", sweep->moved->bound);
	if (!err)
		err = tan__validate(task->dataset, &sweep->single, &task->folds, &single);
	if (!err)
		err = add_validation(sweep, point);
	if (!err)
		err = add_metrics(task, point);
	if (!err)
		set_measure(point, "single_metric", single);
	/* Ties can leave a threshold with next to no violations. */
	if (err == -EDOM)
		return json_object_set_new(point, "skipped", json_text(error_message()))
			       ? error_no_memory()
			       : 0;
	return err;
}

static json_t *mean_of_points(const json_t *points)
{
	static const char *const keys[] = { "balanced_accuracy", "detection", "false_alarm",
					    "single_metric",	 "fixed",     "same_as_now",
					    "metric_count" };
	json_t *means = json_object();

	for (size_t key = 0; key < ARRAY_SIZE(keys); key++) {
		const json_t *point;
		size_t i, count = 0;
		double sum = 0;

		json_array_foreach(points, i, point) {
			if (isnan(json_number_at(point, keys[key])))
				continue;
			sum += json_number_at(point, keys[key]);
			count++;
		}
		if (count)
			set_measure(means, keys[key], sum / count);
	}
	return means;
}

/* [{"metric", "count"}], the most picked first. */
static json_t *count_picks(const json_t *points)
{
	json_t *counts = json_object(), *picked = json_array(), *point, *item;
	const char *name;
	size_t i, j;

	json_array_foreach(points, i, point) {
		json_array_foreach(json_object_get(point, "metrics"), j, item) {
			name = json_string_value(item);
			json_object_set_new(counts, name,
					    json_integer(integer_at(counts, name) + 1));
		}
	}
	json_object_foreach(counts, name, item) {
		for (i = 0;
		     integer_at(json_array_get(picked, i), "count") >= json_integer_value(item);
		     i++)
			;
		json_array_insert_new(picked, i,
				      json_pack("{s:s, s:O}", "metric", name, "count", item));
	}
	json_decref(counts);
	return picked;
}

static int run(struct sweep *sweep, long first, long last, json_t *evaluation)
{
	json_t *points = json_array();
	int err = 0;

	for (long percentile = first; !err && percentile <= last; percentile++) {
		json_t *point = json_object();

		progress__report(terminal_progress(), "thresholds", percentile - first,
				 last - first + 1);
		err = json_array_append_new(points, point)
			      ? error_no_memory()
			      : measure_point(sweep, percentile, point);
	}
	terminal_progress_clear();
	if (!err &&
	    json_object_update_new(evaluation, json_pack("{s:O, s:o, s:o}", "sweep", points,
							 "sweep_mean", mean_of_points(points),
							 "picked", count_picks(points))))
		err = error_no_memory();
	json_decref(points);
	return err;
}

int sweep_thresholds(struct task *task, const struct cli_args *args, json_t *evaluation)
{
	struct sweep sweep = {
		.task = task,
		.moved = first_inequality(task->spec.slo),
		.baseline = cli_text(args, "baseline"),
		.single = task->tan.opts,
	};
	long first, last;
	int err = parse_range(cli_text(args, "sweep"), &first, &last);

	if (!err && sweep.baseline)
		err = require_feature(task->table, task->dataset, sweep.baseline);
	if (err)
		return err;
	if (!sweep.moved)
		return error_set(EINVAL, "a sweep needs an slo with < or >, whose bound it moves");
	sweep.single.max_metrics = 1;
	sweep.single.edge_count = 0;
	sweep.single.forced = &sweep.baseline;
	sweep.single.forced_count = sweep.baseline != NULL;
	if (sweep.baseline)
		sweep.single.banned_count = 0;

	sweep.fixed = calloc(task->table->rows, sizeof(*sweep.fixed));
	err = sweep.fixed ? run(&sweep, first, last, evaluation) : error_no_memory();
	free(sweep.fixed);
	return err;
}
