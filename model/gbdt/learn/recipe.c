/* The settings, their presets, and the search among them. */
#include <stdlib.h>

#include "model/gbdt/learn.h"
#include "model/learn/validate/measures.h"
#include "model/prepare/prepare.h"
#include "util/error.h"

#define SEARCH_FOLDS 3
#define AT(member) offsetof(struct gbdt_options, member)

const struct gbdt_setting gbdt_settings[GBDT_SETTING_COUNT] = {
	{ "rounds", AT(rounds), true, 1, GBDT_MAX_ROUNDS },
	{ "depth", AT(depth), true, 1, GBDT_MAX_DEPTH },
	{ "rate", AT(rate), false, 1e-4, 1 },
	{ "l2", AT(l2), false, 0, 1e9 },
	{ "min-weight", AT(min_leaf_weight), false, 0, 1e9 },
	{ "min-leaf", AT(min_leaf_rows), true, 0, GBDT_MAX_ROWS },
	{ "min-split", AT(min_split_rows), true, 0, GBDT_MAX_ROWS },
	{ "subsample", AT(row_share), false, 1e-3, 1 },
	{ "colsample", AT(column_share), false, 1e-3, 1 },
	{ "min-columns", AT(min_columns), true, 0, GBDT_MAX_INPUTS },
	{ "class-weight", AT(class_weight), false, 0, 1 },
	{ "patience", AT(patience), true, 0, GBDT_MAX_ROUNDS },
};

static void gbdt_options__set(struct gbdt_options *options, const struct gbdt_setting *setting,
			      double value)
{
	void *member = (char *)options + setting->offset;

	if (setting->whole)
		*(unsigned *)member = value;
	else
		*(double *)member = value;
}

json_t *gbdt_options__to_json(const struct gbdt_options *options)
{
	json_t *json = json_object();

	for (size_t i = 0; i < GBDT_SETTING_COUNT; i++) {
		const void *member = (const char *)options + gbdt_settings[i].offset;

		json_object_set_new(json, gbdt_settings[i].name,
				    gbdt_settings[i].whole ? json_integer(*(const unsigned *)member)
							   : json_real(*(const double *)member));
	}
	return json;
}

struct gbdt_recipe gbdt_recipe__default(void)
{
	return (struct gbdt_recipe){ .options = gbdt_options__default(), .max_missing_share = 1 };
}

struct gbdt_recipe gbdt_recipe__published(void)
{
	return (struct gbdt_recipe){
		.options = {
			.rounds = 20,
			.depth = 3,
			.rate = 0.05,
			/* Not published: it only keeps unshrunk leaves finite. */
			.min_leaf_weight = 1e-3,
			.min_leaf_rows = 95,
			.min_split_rows = 300,
			.row_share = 0.7,
			.column_share = 1,
		},
		.max_missing_share = PREPARE_MAX_MISSING_SHARE,
		.fill = GBDT_FILL_MEAN,
		.balance = true,
	};
}

struct folds *gbdt_tuning_folds(const struct dataset *dataset, unsigned count)
{
	struct fold_opts opts = {
		.method = dataset->group_count >= count ? FOLD_GROUPS : FOLD_INTERLEAVED,
		.count = count,
	};

	return folds__deal(dataset, &opts);
}

/* Any number past the limit if there are too many. */
static size_t count_points(const struct gbdt_recipe *recipe)
{
	size_t points = 1;

	for (size_t i = 0; i < GBDT_SETTING_COUNT && points <= GBDT_GRID_POINTS; i++)
		points *= recipe->grid[i].count ? recipe->grid[i].count : 1;
	return points;
}

static struct gbdt_recipe recipe_at(const struct gbdt_recipe *recipe, size_t point)
{
	struct gbdt_recipe single = *recipe;

	for (size_t i = 0; i < GBDT_SETTING_COUNT; i++) {
		size_t count = recipe->grid[i].count;

		if (!count)
			continue;
		gbdt_options__set(&single.options, &gbdt_settings[i],
				  recipe->grid[i].values[point % count]);
		single.grid[i].count = 0;
		point /= count;
	}
	return single;
}

static int assess(struct gbdt_recipe single, const struct dataset *dataset,
		  const struct folds *folds, double *accuracy)
{
	struct learner learner = gbdt_learner(&single);
	struct validation *validation = cross_validate(dataset, folds, &learner, NULL);
	struct measures measures;

	if (!validation)
		return error_known_negative(-errno);
	measures__compute(&measures, dataset, validation->predicted);
	*accuracy = measures.balanced_accuracy;
	free(validation);
	return 0;
}

int gbdt_recipe__search(const struct gbdt_recipe *recipe, const struct dataset *dataset,
			struct gbdt_options *best)
{
	size_t points = count_points(recipe);
	double accuracy = 0, best_accuracy = -1;
	struct folds *folds;
	int err = 0;

	*best = recipe_at(recipe, 0).options;
	if (points == 1)
		return 0;
	if (points > GBDT_GRID_POINTS)
		return error_set(E2BIG, "a grid may have at most %d combinations",
				 GBDT_GRID_POINTS);
	folds = gbdt_tuning_folds(dataset, SEARCH_FOLDS);
	if (!folds)
		return error_known_negative(-errno);
	for (size_t point = 0; point < points && !err; point++) {
		struct gbdt_recipe single = recipe_at(recipe, point);

		err = assess(single, dataset, folds, &accuracy);
		if (!err && accuracy > best_accuracy) {
			best_accuracy = accuracy;
			*best = single.options;
		}
		progress__report(recipe->options.progress, "grid search", point + 1, points);
	}
	free(folds);
	return err;
}
