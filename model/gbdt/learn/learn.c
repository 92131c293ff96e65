#include "model/gbdt/learn.h"

#include <stdlib.h>
#include <string.h>

#include "model/prepare/prepare.h"
#include "util/error.h"

/* Early stopping watches one part in this many. */
#define STOPPING_FOLDS 5

static size_t make_heads(const struct dataset *dataset, enum gbdt_link link, int8_t *targets,
			 struct gbdt_head *heads)
{
	size_t count = 0;

	for (size_t i = 0; i < dataset->class_count; i++) {
		if (link == GBDT_LOGISTIC && (int)i == dataset->normal_class)
			continue;
		heads[count++] =
			(struct gbdt_head){ .name = dataset->class_names[i], .targets = targets };
		for (size_t row = 0; row < dataset->rows; row++)
			*targets++ = dataset->labels[row] ? !!(dataset->labels[row] & LABEL(i))
							  : GBDT_TARGET_UNKNOWN;
	}
	return count;
}

static struct gbdt *fit(const struct dataset *dataset, const struct gbdt_options *options,
			const bool *held_out)
{
	struct gbdt_head heads[DATASET_MAX_CLASSES];
	int8_t *targets = calloc(dataset->class_count * dataset->rows + 1, sizeof(*targets));
	struct gbdt_data data = {
		.row_count = dataset->rows,
		.input_count = dataset->feature_count,
		.input_names = (const char *const *)dataset->feature_names,
		.values = dataset->values,
		.by_column = true,
		.heads = heads,
		.held_out = held_out,
	};
	struct gbdt *gbdt;

	if (!targets) {
		error_no_memory();
		return NULL;
	}
	data.head_count = make_heads(dataset, options->link, targets, heads);
	gbdt = gbdt__train(&data, options);
	free(targets);
	return gbdt;
}

/* Find the number of rounds on part of the rows, so that the model itself can have them all. */
static int choose_rounds(const struct dataset *dataset, struct gbdt_options *options)
{
	struct folds *folds = gbdt_tuning_folds(dataset, STOPPING_FOLDS);
	bool *held_out = folds ? calloc(dataset->rows, sizeof(*held_out)) : NULL;
	struct gbdt *trial = NULL;
	int err;

	if (folds && !held_out)
		error_no_memory();
	for (size_t row = 0; held_out && row < dataset->rows; row++)
		held_out[row] = folds->of_row[row] == 0;
	if (held_out)
		trial = fit(dataset, options, held_out);
	if (trial)
		options->rounds = trial->tree_count / trial->head_count;
	err = trial ? 0 : error_known_negative(-errno);
	gbdt__free(trial);
	free(held_out);
	free(folds);
	return err;
}

struct election {
	struct balancer *balancer;
	const struct gbdt_options *options;
	struct gbdt *voters[BALANCER_MAX_COMBINATIONS];
};

static int fit_voter(void *context, size_t voter, unsigned worker)
{
	struct election *election = context;
	struct dataset *dataset = balancer__dataset(election->balancer, voter, NULL);
	struct gbdt_options options = *election->options;

	(void)worker;
	options.seed += voter;
	options.progress = NULL;
	if (dataset)
		election->voters[voter] = fit(dataset, &options, NULL);
	dataset__free(dataset);
	progress__report(election->options->progress, "voters", voter + 1,
			 balancer__combinations(election->balancer));
	return election->voters[voter] ? 0 : error_known_negative(-errno);
}

static struct gbdt *fit_voters(const struct dataset *dataset, const struct gbdt_options *options)
{
	struct election election = { balancer__new(dataset, options->seed), options, { NULL } };
	struct gbdt *gbdt = NULL;
	size_t count;

	if (!election.balancer)
		return NULL;
	count = balancer__combinations(election.balancer);
	if (!parallel_for(count, options->threads, fit_voter, &election))
		gbdt = gbdt__vote(election.voters, count);
	for (size_t i = 0; i < count; i++)
		gbdt__free(election.voters[i]);
	balancer__free(election.balancer);
	return gbdt;
}

static struct gbdt *prepare_and_fit(const struct dataset *dataset, const struct gbdt_recipe *recipe,
				    const struct gbdt_options *options)
{
	struct dataset *prepared;
	struct gbdt *gbdt = NULL;

	if (recipe->max_missing_share >= 1 && recipe->fill == GBDT_FILL_NONE && !recipe->balance)
		return fit(dataset, options, NULL);
	prepared = prepare_drop(dataset, recipe->max_missing_share, NULL);
	if (!prepared)
		return NULL;
	if (recipe->fill == GBDT_FILL_NONE ||
	    !prepare_fill(prepared, recipe->fill == GBDT_FILL_MEAN ? FILL_MEAN : FILL_MEDIAN))
		gbdt = recipe->balance ? fit_voters(prepared, options)
				       : fit(prepared, options, NULL);
	dataset__free(prepared);
	return gbdt;
}

static int tune(const struct dataset *dataset, const struct gbdt_recipe *recipe,
		struct gbdt_options *options)
{
	int err;

	if (recipe->heads == GBDT_HEADS_SOFTMAX && dataset->multi_label)
		return error_set(EINVAL, "some rows have several labels, and softmax names only "
					 "one; use `heads each`");
	err = gbdt_recipe__search(recipe, dataset, options);
	options->link = recipe->heads == GBDT_HEADS_EACH || dataset->multi_label ? GBDT_LOGISTIC
										 : GBDT_SOFTMAX;
	return err || !options->patience ? err : choose_rounds(dataset, options);
}

struct gbdt *gbdt__learn(const struct dataset *dataset, const struct gbdt_recipe *recipe,
			 struct gbdt_options *chosen)
{
	struct gbdt_options options;
	struct gbdt *gbdt =
		tune(dataset, recipe, &options) ? NULL : prepare_and_fit(dataset, recipe, &options);

	if (!gbdt)
		return NULL;
	if (chosen)
		*chosen = options;
	if (options.link == GBDT_LOGISTIC && dataset->normal_class != NO_CLASS &&
	    gbdt__set_otherwise(gbdt, dataset->class_names[dataset->normal_class])) {
		gbdt__free(gbdt);
		return NULL;
	}
	return gbdt;
}
