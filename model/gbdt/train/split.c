#include "model/gbdt/train/split.h"

#include <float.h>
#include <math.h>

/* Keeps a leaf finite when l2 is 0 and its rows are already fitted. */
#define LEAST_CURVATURE 1e-6
/* A gain below this is rounding error. */
#define LEAST_GAIN 1e-6

struct search {
	const struct split_rules *rules;
	const struct node_state *node;
	enum gbdt_use use;
	double score; /* of the best split, or the score to beat */
	struct split best;
	int last_left_bin;
};

static double gradient(moments sum, const struct split_rules *rules)
{
	return sum[GRADIENT] * rules->gradient_unit;
}

static double curvature(moments sum, const struct split_rules *rules)
{
	double l2 = rules->options->l2;

	return sum[HESSIAN] * rules->hessian_unit + (l2 > LEAST_CURVATURE ? l2 : LEAST_CURVATURE);
}

double node_state__step(const struct node_state *node, const struct split_rules *rules)
{
	double step = -gradient(node->sum, rules) / curvature(node->sum, rules);

	return step < node->lower ? node->lower : step > node->upper ? node->upper : step;
}

/* Twice the loss that taking `step` removes. */
static double score(moments sum, double step, const struct split_rules *rules)
{
	return -step * (2 * gradient(sum, rules) + curvature(sum, rules) * step);
}

static bool makes_a_leaf(moments sum, const struct split_rules *rules)
{
	return sum[ROWS] > 0 && (unsigned)sum[ROWS] >= rules->options->min_leaf_rows &&
	       sum[HESSIAN] * rules->hessian_unit >= rules->options->min_leaf_weight;
}

/* Bounds only lower a score, so this test, which needs no division, rejects most candidates. */
static inline bool may_improve(const struct search *search, moments left)
{
	moments right = search->node->sum - left;
	double gl = gradient(left, search->rules), hl = curvature(left, search->rules);
	double gr = gradient(right, search->rules), hr = curvature(right, search->rules);

	return gl * gl * hr + gr * gr * hl > search->score * hl * hr;
}

/* With no bin on the left, missing values part from the rest, which no constraint orders. */
static void consider(struct search *search, moments left_sum, int last_left_bin,
		     unsigned first_right_bin, bool missing_left)
{
	struct node_state left = *search->node, right = *search->node;
	enum gbdt_use use = last_left_bin < 0 ? GBDT_FREE : search->use;
	const struct split_rules *rules = search->rules;
	double left_step, right_step, total;

	left.sum = left_sum;
	right.sum -= left_sum;
	if (!makes_a_leaf(left.sum, rules) || !makes_a_leaf(right.sum, rules))
		return;
	left_step = node_state__step(&left, rules);
	right_step = node_state__step(&right, rules);
	if ((use == GBDT_RISING && left_step > right_step) ||
	    (use == GBDT_FALLING && left_step < right_step))
		return;
	total = score(left.sum, left_step, rules) + score(right.sum, right_step, rules);
	if (total <= search->score)
		return;
	if (use == GBDT_RISING)
		left.upper = right.lower = (left_step + right_step) / 2;
	else if (use == GBDT_FALLING)
		left.lower = right.upper = (left_step + right_step) / 2;
	search->score = total;
	search->last_left_bin = last_left_bin;
	search->best.first_right_bin = first_right_bin;
	search->best.missing_left = missing_left;
	search->best.left = left;
	search->best.right = right;
}

static void scan(struct search *search, const struct histogram *histogram, unsigned bin_count)
{
	moments missing = histogram->bins[BIN_MISSING], below = { 0 };
	int previous = -1;

	for (unsigned bin = 0; bin < bin_count; bin++) {
		if (!histogram->bins[bin][ROWS])
			continue;
		if (previous >= 0 && may_improve(search, below))
			consider(search, below, previous, bin, false);
		if (missing[ROWS] && may_improve(search, below + missing))
			consider(search, below + missing, previous, bin, true);
		below += histogram->bins[bin];
		previous = bin;
	}
}

static float midway(float below, float above)
{
	float middle = ((double)below + above) / 2;

	return middle > below ? middle : above;
}

/* For a node that met no missing value: absent evidence must not raise a constrained score. */
static bool unseen_missing_go_left(const struct split *split, enum gbdt_use use)
{
	return use == GBDT_FREE ? split->left.sum[ROWS] >= split->right.sum[ROWS]
				: use == GBDT_RISING;
}

struct split split__best(const struct histogram *histogram, const struct input_bins *bins,
			 enum gbdt_use use, const struct node_state *node,
			 const struct split_rules *rules)
{
	double unsplit = score(node->sum, node_state__step(node, rules), rules);
	struct search search = {
		.rules = rules,
		.node = node,
		.use = use,
		.score = unsplit + 2 * fmax(rules->options->min_gain, LEAST_GAIN),
	};
	struct split *best = &search.best;

	scan(&search, histogram, bins->count);
	if (!best->left.sum[ROWS])
		return *best;
	best->gain = (search.score - unsplit) / 2;
	best->threshold = search.last_left_bin < 0 ? -FLT_MAX
						   : midway(bins->highest[search.last_left_bin],
							    bins->lowest[best->first_right_bin]);
	if (!histogram->bins[BIN_MISSING][ROWS])
		best->missing_left = unseen_missing_go_left(best, use);
	return *best;
}
