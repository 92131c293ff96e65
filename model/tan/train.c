#include <stdlib.h>
#include <string.h>

#include "model/learn/validate/measures.h"
#include "model/tan/selection.h"
#include "util/error.h"

#define DEFAULT_MAX_METRICS 8

static int find_metric(const struct dataset *dataset, const char *name)
{
	int feature = dataset__find(dataset, name);

	return feature >= 0 ? feature : error_set(ENOENT, "'%s' is not one of the features", name);
}

/* The name of the parent that an edge gives to a feature, in `parent`; NULL if there is none. */
static int find_fixed_parent(const struct dataset *dataset, const struct tan_opts *opts,
			     int feature, const char **parent)
{
	*parent = NULL;
	for (size_t i = 0; i < opts->edge_count; i++) {
		if (dataset__find(dataset, opts->edges[i].child) != feature)
			continue;
		if (*parent)
			return error_set(EINVAL,
					 "'%s' has two edges into it; a metric has one parent",
					 opts->edges[i].child);
		*parent = opts->edges[i].parent;
	}
	return 0;
}

/* Force a metric after its fixed ancestors. Returns its index among the forced. */
static int force(struct tan_constraints *constraints, const struct dataset *dataset,
		 const struct tan_opts *opts, const char *name, size_t depth)
{
	int feature = find_metric(dataset, name), parent = TAN_NONE, err;
	const char *parent_name;

	if (feature < 0)
		return feature;
	for (size_t i = 0; i < constraints->forced_count; i++)
		if (constraints->forced[i] == (size_t)feature)
			return i;
	if (constraints->excluded[feature])
		return error_set(EINVAL, "'%s' is both forced and banned", name);
	if (depth > opts->edge_count)
		return error_set(EINVAL, "the edges form a cycle through '%s'", name);
	err = find_fixed_parent(dataset, opts, feature, &parent_name);
	if (err)
		return err;
	if (parent_name) {
		parent = force(constraints, dataset, opts, parent_name, depth + 1);
		if (parent < 0)
			return parent;
	}
	if (constraints->forced_count == TAN_MAX_METRICS)
		return error_set(E2BIG, "more than %d metrics are forced", TAN_MAX_METRICS);
	constraints->excluded[feature] = true;
	constraints->forced[constraints->forced_count] = feature;
	constraints->forced_parent[constraints->forced_count] = parent;
	return constraints->forced_count++;
}

static int resolve_constraints(struct tan_constraints *constraints, const struct dataset *dataset,
			       const struct tan_opts *opts)
{
	int index = 0;

	constraints->excluded = calloc(dataset->feature_count + 1, sizeof(*constraints->excluded));
	if (!constraints->excluded)
		return error_no_memory();
	for (size_t i = 0; i < opts->banned_count; i++) {
		index = find_metric(dataset, opts->banned[i]);
		if (index < 0)
			return index;
		constraints->excluded[index] = true;
	}
	for (size_t i = 0; index >= 0 && i < opts->forced_count; i++)
		index = force(constraints, dataset, opts, opts->forced[i], 0);
	for (size_t i = 0; index >= 0 && i < opts->edge_count; i++)
		index = force(constraints, dataset, opts, opts->edges[i].child, 0);
	if (index < 0)
		return index;

	if (opts->max_metrics && opts->max_metrics < constraints->forced_count)
		return error_set(EINVAL, "%zu metrics are forced, but at most %zu are allowed",
				 constraints->forced_count, opts->max_metrics);
	constraints->max_metrics = opts->max_metrics ? opts->max_metrics : DEFAULT_MAX_METRICS;
	if (constraints->max_metrics < constraints->forced_count)
		constraints->max_metrics = constraints->forced_count;
	return 0;
}

static int check_opts(const struct tan_opts *opts)
{
	if (opts->max_metrics > TAN_MAX_METRICS)
		return error_set(EINVAL, "a TAN has at most %d metrics", TAN_MAX_METRICS);
	if (!(opts->prior >= 0 && opts->prior < 1))
		return error_set(EINVAL, "the prior must be between 0 and 1");
	if (!(opts->variance_floor >= 0 && opts->min_deviation >= 0 && opts->log_scale >= 0))
		return error_set(EINVAL, "floors and scales cannot be negative");
	return 0;
}

static struct tan *new_tan(const struct dataset *dataset, const struct tan_opts *opts)
{
	size_t normal = dataset->normal_class == NO_CLASS ? 0 : dataset->normal_class;
	struct tan *tan = calloc(1, sizeof(*tan));

	if (!tan)
		return NULL;
	tan->prior = opts->prior ? opts->prior : 0.5;
	tan->state_names[TAN_COMPLIANT] =
		strdup(dataset->class_count ? dataset->class_names[normal] : "compliant");
	tan->state_names[TAN_VIOLATING] =
		strdup(dataset->class_count == 2 ? dataset->class_names[!normal] : "violating");
	if (tan->state_names[TAN_COMPLIANT] && tan->state_names[TAN_VIOLATING])
		return tan;
	tan__free(tan);
	return NULL;
}

/* Select under each transform that is allowed, and leave the better model in `best`. */
static int select_best(struct tan **best, const struct dataset *dataset,
		       const struct tan_layout *layout, const struct tan_constraints *constraints,
		       const struct tan_opts *opts)
{
	double best_rating = 0, rating = 0;

	for (int logarithmic = opts->transform == TAN_TRANSFORM_LOG;
	     logarithmic <= (opts->transform != TAN_TRANSFORM_NONE); logarithmic++) {
		struct tan *tan = new_tan(dataset, opts);
		int err = tan ? tan_select(tan, dataset, layout, constraints, logarithmic, opts,
					   &rating)
			      : error_no_memory();

		if (!err && (!*best || rating > best_rating)) {
			tan__free(*best);
			*best = tan;
			best_rating = rating;
		} else {
			tan__free(tan);
		}
		if (err)
			return err;
	}
	return 0;
}

struct tan *tan__train(const struct dataset *dataset, const struct tan_opts *opts)
{
	static const struct tan_opts defaults;
	struct tan_constraints constraints = { 0 };
	struct tan_layout layout = { 0 };
	struct tan *tan = NULL;
	int err;

	if (!opts)
		opts = &defaults;
	err = check_opts(opts);
	if (!err)
		err = resolve_constraints(&constraints, dataset, opts);
	if (!err)
		err = tan_layout__init(&layout, dataset, &opts->folds);
	if (!err)
		err = select_best(&tan, dataset, &layout, &constraints, opts);
	tan_layout__release(&layout);
	free(constraints.excluded);
	if (!err)
		return tan;
	tan__free(tan);
	errno = -err;
	return NULL;
}

static void *learner_train(const struct dataset *training, const void *opts)
{
	return tan__train(training, opts);
}

static int learner_predict(const void *tan, const struct dataset *rows, label_set *predicted)
{
	tan__predict(tan, rows, predicted);
	return 0;
}

static void learner_release(void *tan)
{
	tan__free(tan);
}

struct learner tan_learner(const struct tan_opts *opts)
{
	return (struct learner){
		.train = learner_train,
		.predict = learner_predict,
		.release = learner_release,
		.opts = opts,
		.threads = opts ? opts->threads : 0,
	};
}

int tan__validate(const struct dataset *dataset, const struct tan_opts *opts,
		  const struct fold_opts *fold_opts, double *balanced_accuracy)
{
	struct learner learner = tan_learner(opts);
	struct folds *folds = folds__deal(dataset, fold_opts);
	struct validation *validation =
		folds ? cross_validate(dataset, folds, &learner, NULL) : NULL;
	int err = validation ? 0 : error_known_negative(-errno);

	if (validation)
		*balanced_accuracy = balanced_accuracy_of(dataset, validation->predicted);
	free(validation);
	free(folds);
	return err;
}
