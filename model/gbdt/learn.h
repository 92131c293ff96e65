/* Boosted trees from a labelled dataset: preparation, tuning, training and voting. */
#pragma once

#include "model/gbdt/train.h"
#include "model/learn/validate/cross_validate.h"

#define GBDT_SETTING_COUNT 12
#define GBDT_GRID_VALUES 16
#define GBDT_GRID_POINTS 256

/* A number in gbdt_options that users can set or search for. */
struct gbdt_setting {
	const char *name;
	size_t offset;
	bool whole; /* an unsigned; otherwise a double */
	double least, most;
};

extern const struct gbdt_setting gbdt_settings[GBDT_SETTING_COUNT];

json_t *gbdt_options__to_json(const struct gbdt_options *options);

enum gbdt_heads {
	GBDT_HEADS_AUTO, /* softmax, unless some row has several labels */
	GBDT_HEADS_SOFTMAX,
	GBDT_HEADS_EACH, /* a logistic head for each class but the normal one */
};

enum gbdt_fill {
	GBDT_FILL_NONE,
	GBDT_FILL_MEAN,
	GBDT_FILL_MEDIAN,
};

struct gbdt_recipe {
	struct gbdt_options options; /* `heads` decides its link */
	enum gbdt_heads heads;
	double max_missing_share; /* rows that lack more are dropped */
	enum gbdt_fill fill;
	bool balance; /* by undersampling and SMOTE, with one voter for each combination */
	/* For each of gbdt_settings, values to search among; none leaves it as `options` has it. */
	struct {
		size_t count;
		double values[GBDT_GRID_VALUES];
	} grid[GBDT_SETTING_COUNT];
};

struct gbdt_recipe gbdt_recipe__default(void);
struct gbdt_recipe gbdt_recipe__published(void);

/* `chosen`, if not NULL, receives the options after grid search and early stopping. */
struct gbdt *gbdt__learn(const struct dataset *dataset, const struct gbdt_recipe *recipe,
			 struct gbdt_options *chosen);

/* For cross_validate(). Preparation and tuning are repeated in every fold. */
struct learner gbdt_learner(const struct gbdt_recipe *recipe);

/* The grid's options with the best balanced accuracy in a cross-validation within `dataset`. */
int gbdt_recipe__search(const struct gbdt_recipe *recipe, const struct dataset *dataset,
			struct gbdt_options *best);

/* Folds for tuning: whole groups if there are several, else stretches of time dealt in turn. */
struct folds *gbdt_tuning_folds(const struct dataset *dataset, unsigned count);
