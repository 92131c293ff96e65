/* The parts of the `model` object that are particular to boosted trees, and `compile` and `import`.
 */
#pragma once

#include "model/gbdt/learn.h"
#include "model/model.h"
#include "tools/cli/cli.h"

/* clang-format off */
#define GBDT_KEYWORDS \
	{ "preset", "default|published", "gbdt: the published pipeline and its settings", false }, \
	{ "heads", "auto|softmax|each", "gbdt: one label a row, or a probability for each fault", false }, \
	{ "rounds", "N[,N]", "gbdt: trees for each label; a list here or below starts a grid search", false }, \
	{ "depth", "N[,N]", "gbdt: levels of splits in a tree", false }, \
	{ "rate", "X[,X]", "gbdt: the learning rate", false }, \
	{ "l2", "X[,X]", "gbdt: how hard leaves are shrunk", false }, \
	{ "min-weight", "X[,X]", "gbdt: the least sum of second derivatives in a leaf", false }, \
	{ "min-leaf", "N[,N]", "gbdt: the fewest rows in a leaf", false }, \
	{ "min-split", "N[,N]", "gbdt: the fewest rows that are split", false }, \
	{ "subsample", "X[,X]", "gbdt: the share of the rows drawn for each tree", false }, \
	{ "colsample", "X[,X]", "gbdt: the share of the columns drawn for each tree", false }, \
	{ "min-columns", "N[,N]", "gbdt: the fewest columns drawn, whatever their share", false }, \
	{ "class-weight", "X[,X]", "gbdt: from 0, every row counts alike, to 1, every class does", false }, \
	{ "patience", "N", "gbdt: stop early, after N rounds that do not help held-out rows", false }, \
	{ "drop", "SHARE", "gbdt: leave out training rows that lack more than this share of values", false }, \
	{ "fill", "none|mean|median", "gbdt: fill gaps in training rows from rows of the same type", false }, \
	{ "balance", "yes|no", "gbdt: undersample, grow small classes with SMOTE, and vote", false }
/* clang-format on */

/* Read GBDT_KEYWORDS. The caller then sets recipe->options.seed, .threads and .progress. */
int gbdt_cli_recipe(const struct cli_args *args, struct gbdt_recipe *recipe);

/* Set model->gbdt, and put the settings that were used into model->training, which must exist. */
int gbdt_cli_train(struct model *model, const struct dataset *dataset,
		   const struct gbdt_recipe *recipe);

/* For a row in the order of model->gbdt->input_names: {"labels": [name], "scores": {name: p}}. */
json_t *gbdt_cli_prediction(const struct model *model, const float *row);

/*
 * The same with "label", the likeliest, and "attributed": [{"feature", "value", "weight"}], the
 * inputs that raised its log odds, largest first.
 */
json_t *gbdt_cli_explanation(const struct model *model, const float *row);

/* The size, labels and feature importance, and that as text on standard output. */
json_t *gbdt_cli_summary(const struct model *model);
void gbdt_cli_print_summary(const json_t *summary);

extern const struct cli_keyword model_compile_keywords[], model_import_keywords[];
int model_compile_run(const struct cli_args *args);
int model_import_run(const struct cli_args *args);
