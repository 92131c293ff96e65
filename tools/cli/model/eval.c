#include <stdlib.h>

#include "model/learn/rows/row_order.h"
#include "model/learn/validate/measures.h"
#include "tools/cli/model/evaluation.h"
#include "tools/cli/model/verbs.h"
#include "tools/cli/report/evaluation.h"
#include "util/error.h"

/* So that another tool can be measured on the same folds. */
static json_t *fold_of_each_group(const struct task *task, const struct folds *folds)
{
	const struct column *group = table__find(task->table, task->spec.group);
	const struct dataset *dataset = task->dataset;
	json_t *object = json_object();

	for (size_t row = 0; row < dataset->rows; row++) {
		char buffer[CELL_TEXT_MAX];
		const char *text;
		json_t *name;

		if (row && dataset->groups[row] == dataset->groups[row - 1])
			continue;
		text = cell_as_text(group, task->origins[row], buffer);
		name = json_text(text ? text : "");
		json_object_set_new(object, json_string_value(name),
				    json_integer(folds->of_row[row]));
		json_decref(name);
	}
	return object;
}

static json_t *describe_run(const struct task *task, const struct folds *folds,
			    const struct validation *validation)
{
	const struct dataset *dataset = task->dataset;

	return json_pack("{s:s, s:I, s:I, s:i, s:s, s:o*, s:o, s:o}", "kind",
			 model_kind__name(task->kind), "rows", (json_int_t)dataset->rows,
			 "features", (json_int_t)dataset->feature_count, "folds", (int)folds->count,
			 "split", fold_method__name(folds->method), "fold_of_group",
			 folds->method == FOLD_GROUPS ? fold_of_each_group(task, folds) : NULL,
			 "train_seconds", json_measure(validation->train_seconds),
			 "predict_seconds", json_measure(validation->predict_seconds));
}

static int add_members(json_t *evaluation, json_t *members)
{
	return json_object_update_new(evaluation, members) ? error_no_memory() : 0;
}

/* The folds' models may differ; this is the one that `model train` would write. */
static int add_tan(const struct task *task, json_t *evaluation)
{
	struct model model;
	int err = task__train(task, &model);

	if (!err)
		err = add_members(evaluation, tan_cli_structure(model.tan));
	model__release(&model);
	return err;
}

static int add_forecast_baseline(const struct task *task, json_t *evaluation)
{
	double unchanged = balanced_accuracy_of(task->dataset, task->dataset->current);

	return add_members(evaluation,
			   json_pack("{s:I, s:o}", "ahead", (json_int_t)task->spec.horizon,
				     "same_as_now", json_measure(unchanged)));
}

static int evaluate(const struct task *task, json_t *evaluation)
{
	struct folds *folds;
	struct validation *validation = task__validate(task, &folds);
	int err = validation ? add_members(evaluation,
					   measures_report(task->dataset, validation->predicted))
			     : error_known_negative(-errno);

	if (!err)
		err = add_members(evaluation, describe_run(task, folds, validation));
	free(validation);
	free(folds);
	if (!err && task->kind == KIND_TAN)
		err = add_tan(task, evaluation);
	if (!err && task->spec.horizon)
		err = add_forecast_baseline(task, evaluation);
	return err;
}

int model_eval(const struct cli_args *args)
{
	const char *page = cli_text(args, "report");
	json_t *evaluation = json_object();
	struct task task;
	int err = task__open(&task, args, KIND_GBDT, NULL);

	if (!err && cli_text(args, "baseline") && !cli_text(args, "sweep"))
		err = error_set(EINVAL, "'baseline' belongs to a 'sweep'");
	if (!err)
		err = evaluate(&task, evaluation);
	if (!err && cli_text(args, "sweep"))
		err = sweep_thresholds(&task, args, evaluation);
	task__release(&task);
	if (!err && page)
		err = report_evaluation(page, evaluation);
	if (!err && cli_options.json)
		return cli_print_json(evaluation);
	if (!err)
		evaluation_print(evaluation);
	json_decref(evaluation);
	return err;
}
