/* Boosted trees as cross-validation sees them. */
#include <stdlib.h>

#include "model/gbdt/learn.h"
#include "model/gbdt/scorer.h"
#include "util/error.h"

static void *train(const struct dataset *training, const void *opts)
{
	struct gbdt_recipe recipe = *(const struct gbdt_recipe *)opts;

	recipe.options.progress = NULL;
	return gbdt__learn(training, &recipe, NULL);
}

static label_set predict_row(const struct gbdt *gbdt, const struct gbdt_scorer *scorer,
			     const struct dataset *rows, const float *row)
{
	float probabilities[DATASET_MAX_CLASSES];
	bool holds[DATASET_MAX_CLASSES];
	label_set labels = 0;

	gbdt_scorer__score(scorer, row, probabilities);
	if (!gbdt__decide(gbdt, probabilities, holds))
		return gbdt->otherwise ? LABEL(rows->normal_class) : 0;
	/* Heads are in the order of the classes, less the normal one if it has none. */
	for (int head = 0; head < (int)gbdt->head_count; head++)
		if (holds[head])
			labels |= LABEL(head + (gbdt->otherwise && head >= rows->normal_class));
	return labels;
}

static int predict(const void *model, const struct dataset *rows, label_set *predicted)
{
	struct gbdt_scorer *scorer = gbdt__lower(model);
	float *row = calloc(rows->feature_count, sizeof(*row));
	int err = scorer && row ? 0 : error_no_memory();

	for (size_t i = 0; i < rows->rows && !err; i++) {
		dataset__row(rows, i, row);
		predicted[i] = predict_row(model, scorer, rows, row);
	}
	gbdt_scorer__free(scorer);
	free(row);
	return err;
}

static void release(void *model)
{
	gbdt__free(model);
}

/* One fold at a time: each uses every core, and only one copy of the rows is held. */
struct learner gbdt_learner(const struct gbdt_recipe *recipe)
{
	return (struct learner){ train, predict, release, recipe, 1 };
}
