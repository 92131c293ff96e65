#include <stdlib.h>
#include <string.h>

#include "model/tan/statistics.h"
#include "util/error.h"

#define SELECTION_FOLDS 10
#define MIN_ROWS_PER_STATE 3

static label_set compliant_label(const struct dataset *dataset)
{
	return LABEL(dataset->normal_class == NO_CLASS ? 0 : dataset->normal_class);
}

/* A view of the labelled rows, with their states for labels and no features. */
static struct dataset *states_of(const struct dataset *dataset, size_t *origins)
{
	struct dataset bare = *dataset, *states;
	size_t count = 0;

	for (size_t row = 0; row < dataset->rows; row++)
		if (dataset->labels[row])
			origins[count++] = row;
	bare.feature_count = 0;
	states = dataset__select(&bare, origins, count);
	for (size_t i = 0; states && i < count; i++)
		states->labels[i] = states->labels[i] == compliant_label(dataset) ? LABEL_COMPLIANT
										  : LABEL_VIOLATING;
	return states;
}

static int check_support(struct tan_layout *layout, const struct dataset *states)
{
	for (int state = 0; state < TAN_STATES; state++)
		layout->support[state] = dataset__support(states, state);
	if (layout->support[TAN_COMPLIANT] < MIN_ROWS_PER_STATE ||
	    layout->support[TAN_VIOLATING] < MIN_ROWS_PER_STATE)
		return error_set(EDOM,
				 "too few rows: a TAN needs %d of each state, and there are %zu "
				 "compliant and %zu violating",
				 MIN_ROWS_PER_STATE, layout->support[TAN_COMPLIANT],
				 layout->support[TAN_VIOLATING]);
	return 0;
}

/* Whether most of one state would be held out at once, leaving too little to learn it from. */
static bool starves_a_state(const struct tan_layout *layout)
{
	for (unsigned int fold = 0; fold < layout->folds; fold++)
		for (int state = 0; state < TAN_STATES; state++)
			if (layout->runs[fold][state].count > 0.9 * layout->support[state])
				return true;
	return false;
}

static void count_runs(struct tan_layout *layout, const struct dataset *states,
		       const struct folds *folds)
{
	memset(layout->runs, 0, sizeof(layout->runs));
	layout->folds = folds->count;
	for (size_t i = 0; i < states->rows; i++)
		layout->runs[folds->of_row[i]][states->labels[i] == LABEL_VIOLATING].count++;
}

static struct folds *deal(struct tan_layout *layout, const struct dataset *states,
			  struct fold_opts opts)
{
	struct folds *folds;

	if (!opts.count)
		opts.count = SELECTION_FOLDS;
	if (opts.count > states->rows)
		opts.count = states->rows;
	if (opts.method == FOLD_GROUPS)
		opts.method = FOLD_DEFAULT;
	folds = folds__deal(states, &opts);
	if (!folds)
		return NULL;
	count_runs(layout, states, folds);
	if (folds->method != FOLD_GROUPS || !starves_a_state(layout))
		return folds;
	free(folds);
	opts.method = FOLD_BLOCKS;
	return deal(layout, states, opts);
}

static int place_rows(struct tan_layout *layout, const struct dataset *states,
		      const struct folds *folds, const size_t *origins)
{
	for (unsigned int fold = 0; fold < layout->folds; fold++) {
		for (int state = 0; state < TAN_STATES; state++) {
			struct tan_run *run = &layout->runs[fold][state];

			run->start = layout->length;
			layout->length += (run->count + TAN_LANES - 1) / TAN_LANES * TAN_LANES;
			run->count = 0;
		}
	}
	layout->rows = calloc(layout->length + 1, sizeof(*layout->rows));
	if (!layout->rows)
		return error_no_memory();
	for (size_t place = 0; place < layout->length; place++)
		layout->rows[place] = TAN_PADDING;
	for (size_t i = 0; i < states->rows; i++) {
		struct tan_run *run =
			&layout->runs[folds->of_row[i]][states->labels[i] == LABEL_VIOLATING];

		layout->rows[run->start + run->count++] = origins[i];
	}
	return 0;
}

int tan_layout__init(struct tan_layout *layout, const struct dataset *dataset,
		     const struct fold_opts *opts)
{
	size_t *origins = calloc(dataset->rows + 1, sizeof(*origins));
	struct dataset *states = origins ? states_of(dataset, origins) : NULL;
	struct folds *folds = NULL;
	int err;

	*layout = (struct tan_layout){ 0 };
	err = states ? check_support(layout, states) : error_no_memory();
	if (!err) {
		folds = deal(layout, states, *opts);
		err = folds ? place_rows(layout, states, folds, origins)
			    : error_known_negative(-errno);
	}
	free(folds);
	dataset__free(states);
	free(origins);
	return err;
}

void tan_layout__release(struct tan_layout *layout)
{
	free(layout->rows);
}
