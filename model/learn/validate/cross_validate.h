/* Predicting every row with a model that was trained without its fold. */
#pragma once

#include "model/learn/parallel.h"
#include "model/learn/validate/folds.h"

struct learner {
	/* Both may run on several threads at once. */
	void *(*train)(const struct dataset *training, const void *opts);
	int (*predict)(const void *model, const struct dataset *rows, label_set *predicted);
	void (*release)(void *model);
	const void *opts;
	unsigned int threads; /* folds that run at once; 0 for one per CPU */
};

struct validation {
	double train_seconds; /* summed over the folds */
	double predict_seconds;
	label_set predicted[]; /* one per row */
};

/* Release the result with free(). */
struct validation *cross_validate(const struct dataset *dataset, const struct folds *folds,
				  const struct learner *learner, const struct progress *progress);
