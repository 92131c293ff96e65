#include "model/learn/validate/cross_validate.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "util/duration.h"
#include "util/error.h"

struct job {
	const struct dataset *dataset;
	const struct folds *folds;
	const struct learner *learner;
	const struct progress *progress;
	label_set *predicted;
	atomic_size_t finished;
	double train_seconds[FOLDS_MAX], predict_seconds[FOLDS_MAX];
};

static void *train_without(struct job *job, size_t fold)
{
	struct dataset *training = folds__select(job->folds, job->dataset, fold, false);
	double start = clock_seconds(CLOCK_MONOTONIC);
	void *model = training ? job->learner->train(training, job->learner->opts) : NULL;

	job->train_seconds[fold] = clock_seconds(CLOCK_MONOTONIC) - start;
	dataset__free(training);
	return model;
}

static int predict_fold(struct job *job, size_t fold, const void *model)
{
	struct dataset *held_out = folds__select(job->folds, job->dataset, fold, true);
	label_set *predicted = held_out ? calloc(held_out->rows + 1, sizeof(*predicted)) : NULL;
	double start = clock_seconds(CLOCK_MONOTONIC);
	int err = predicted ? job->learner->predict(model, held_out, predicted) : error_no_memory();

	job->predict_seconds[fold] = clock_seconds(CLOCK_MONOTONIC) - start;
	for (size_t row = 0, next = 0; !err && row < job->dataset->rows; row++)
		if (job->folds->of_row[row] == fold)
			job->predicted[row] = predicted[next++];
	free(predicted);
	dataset__free(held_out);
	return err;
}

static int run_fold(void *context, size_t fold, unsigned int worker)
{
	struct job *job = context;
	void *model = train_without(job, fold);
	int err;

	(void)worker;
	if (!model)
		return error_set(errno, "with fold %zu of %u (by %s) held out: %s", fold + 1,
				 job->folds->count, fold_method__name(job->folds->method),
				 error_message());
	err = predict_fold(job, fold, model);
	job->learner->release(model);
	progress__report(job->progress, "folds", ++job->finished, job->folds->count);
	return err;
}

struct validation *cross_validate(const struct dataset *dataset, const struct folds *folds,
				  const struct learner *learner, const struct progress *progress)
{
	struct validation *result = calloc(1, sizeof(*result) + dataset->rows * sizeof(label_set));
	struct job job = {
		.dataset = dataset, .folds = folds, .learner = learner, .progress = progress
	};

	if (!result) {
		error_no_memory();
		return NULL;
	}
	job.predicted = result->predicted;
	progress__report(progress, "folds", 0, folds->count);
	if (parallel_for(folds->count, learner->threads, run_fold, &job)) {
		free(result);
		return NULL;
	}
	for (unsigned int fold = 0; fold < folds->count; fold++) {
		result->train_seconds += job.train_seconds[fold];
		result->predict_seconds += job.predict_seconds[fold];
	}
	return result;
}
