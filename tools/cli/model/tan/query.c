/* `model query`: how violations relate to a condition, and what else predicts them under it. */
#include <stdlib.h>

#include "tools/cli/model/json_fields.h"
#include "tools/cli/model/read/task.h"
#include "tools/cli/model/verbs.h"
#include "util/error.h"
#include "util/text.h"

struct row_counts {
	size_t rows, violations;
};

static json_t *share_of(double part, size_t whole)
{
	return json_measure(whole ? part / whole : NAN);
}

static json_t *describe_tallies(const struct row_counts *tallies)
{
	const struct row_counts *inside = &tallies[TRUTH_YES], *outside = &tallies[TRUTH_NO];
	size_t rows = inside->rows + outside->rows,
	       violations = inside->violations + outside->violations;

	return json_pack("{s:I, s:I, s:I, s:I, s:o, s:o, s:o, s:o}", "rows", (json_int_t)rows,
			 "violations", (json_int_t)violations, "matching_rows",
			 (json_int_t)inside->rows, "matching_violations",
			 (json_int_t)inside->violations, "share_of_rows",
			 share_of(inside->rows, rows), "share_of_violations",
			 share_of(inside->violations, violations), "violation_rate",
			 share_of(inside->violations, inside->rows), "violation_rate_elsewhere",
			 share_of(outside->violations, outside->rows));
}

/* The question is what else matters, so blank the condition's own columns and their windows. */
static void hide_condition(struct dataset *rows, const struct table *table,
			   const struct predicate *where)
{
	for (size_t feature = 0; feature < rows->feature_count; feature++) {
		const struct column *column = feature_column(table, rows->feature_names[feature]);
		bool named = false;

		for (size_t i = 0; i < where->count; i++)
			named |= table__find(table, where->comparisons[i].name) == column;
		for (size_t row = 0; named && row < rows->rows; row++)
			dataset__column(rows, feature)[row] = NAN;
	}
}

/* Too few rows of a state is an answer here, not a failure. */
static int add_predictors(const struct task *task, const struct dataset *rows, json_t *answer)
{
	struct tan *tan = tan__train(rows, &task->tan.opts);
	double accuracy = NAN;
	int err = tan ? tan__validate(rows, &task->tan.opts, &task->folds, &accuracy)
		      : error_known_negative(-errno);
	json_t *predictors = tan ? tan_cli_structure(tan) : json_null();

	json_object_set_new(predictors, "balanced_accuracy", json_measure(accuracy));
	json_object_set_new(answer, "predictors", predictors);
	tan__free(tan);
	if (err != -EDOM)
		return err;
	json_object_set_new(answer, "note", json_text(error_message()));
	return 0;
}

static int answer_query(const struct task *task, struct predicate *where, const enum truth *truths,
			json_t *answer)
{
	const struct dataset *dataset = task->dataset;
	size_t *matching = calloc(dataset->rows, sizeof(*matching));
	struct row_counts tallies[TRUTH_YES + 1] = { 0 };
	struct dataset *rows;
	int err;

	if (!matching)
		return error_no_memory();
	for (size_t row = 0; row < dataset->rows; row++) {
		struct row_counts *tally = &tallies[truths[task->origins[row]]];

		if (tally == &tallies[TRUTH_YES])
			matching[tally->rows] = row;
		tally->rows++;
		tally->violations += dataset->labels[row] == LABEL_VIOLATING;
	}
	rows = dataset__select(dataset, matching, tallies[TRUTH_YES].rows);
	free(matching);
	if (!rows || json_object_update_new(answer, describe_tallies(tallies))) {
		err = error_no_memory();
	} else {
		hide_condition(rows, task->table, where);
		err = add_predictors(task, rows, answer);
	}
	dataset__free(rows);
	return err;
}

static void print_share(const json_t *answer, const char *key, const char *meaning)
{
	if (!isnan(json_number_at(answer, key)))
		printf("\t%5.1f%%  %s\n", 100 * json_number_at(answer, key), meaning);
}

static void print_answer(const char *condition, const json_t *answer)
{
	const json_t *predictors = json_object_get(answer, "predictors");

	printf("%s holds in %ld of %ld rows, with %ld of %ld violations\n", PRINTABLE(condition),
	       integer_at(answer, "matching_rows"), integer_at(answer, "rows"),
	       integer_at(answer, "matching_violations"), integer_at(answer, "violations"));
	print_share(answer, "share_of_violations", "of the violations happen then");
	print_share(answer, "violation_rate", "of those rows are violations");
	print_share(answer, "violation_rate_elsewhere", "of the other rows are");
	if (json_is_object(predictors)) {
		printf("what else predicts a violation then\n");
		tan_cli_print_tree(predictors);
	}
	if (optional_text_at(answer, "note"))
		printf("nothing more can be measured on those rows: %s\n",
		       PRINTABLE(json_text_at(answer, "note")));
	else
		printf("balanced accuracy %.3f\n", json_number_at(predictors, "balanced_accuracy"));
}

static int query(const struct task *task, const char *condition)
{
	struct predicate *where = predicate__parse(condition);
	enum truth *truths = where ? predicate__apply(where, task->table) : NULL;
	int err = truths ? 0 : error_known_negative(-errno);
	json_t *answer = json_object();

	if (!err)
		err = answer_query(task, where, truths, answer);
	free(truths);
	predicate__free(where);
	if (!err && cli_options.json)
		return cli_print_json(answer);
	if (!err)
		print_answer(condition, answer);
	json_decref(answer);
	return err;
}

int model_query(const struct cli_args *args)
{
	const char *path = cli_text(args, "file");
	struct model model = { 0 };
	struct task task;
	int err = path ? model__load(&model, path) : 0;

	if (err)
		return err;
	err = task__open(&task, args, KIND_TAN, model.training);
	if (!err)
		err = query(&task, cli_text(args, "where"));
	task__release(&task);
	model__release(&model);
	return err;
}
