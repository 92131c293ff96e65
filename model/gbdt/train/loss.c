#include "model/gbdt/train/loss.h"

#include <float.h>
#include <stdlib.h>

#include "model/gbdt/score/kernel.h"
#include "util/error.h"

/* The sum of a tree's derivatives in fixed point; rounding may add half a unit for each row. */
#define FIXED_POINT_TOTAL 0x1p30
#define ROWS_PER_TASK 4096
/* Rows' worth of weight that each class starts with, so that an absent one has finite log odds. */
#define PRIOR_ROWS 0.5

static int target(const struct loss *loss, size_t head, size_t i)
{
	return loss->data->heads[head].targets[loss->rows[i]];
}

static void append_rows(struct loss *loss, bool held_out)
{
	const struct gbdt_data *data = loss->data;

	for (size_t row = 0; row < data->row_count; row++)
		if ((!data->weights || data->weights[row] != 0) &&
		    (data->held_out && data->held_out[row]) == held_out)
			loss->rows[loss->count++] = row;
}

static int take_weights(struct loss *loss, size_t head)
{
	const struct gbdt_data *data = loss->data;
	const float *own = data->heads[head].weights;

	for (size_t i = 0; i < loss->count; i++) {
		size_t row = loss->rows[i];
		float weight = (data->weights ? data->weights[row] : 1) * (own ? own[row] : 1);

		if (!isfinite(weight) || weight < 0)
			return error_set(EINVAL, "row %zu has the weight %g", row + 1, weight);
		loss->weights[head * loss->count + i] =
			target(loss, head, i) == GBDT_TARGET_UNKNOWN ? 0 : weight;
	}
	return 0;
}

/* The training weight of a head's negative and positive rows. */
static void weigh_classes(const struct loss *loss, size_t head, double totals[2])
{
	totals[0] = totals[1] = 0;
	for (size_t i = 0; i < loss->training_count; i++)
		totals[target(loss, head, i) > 0] += loss->weights[head * loss->count + i];
}

/* Replace each class's total weight with the factor that evens it out. The grand total stays. */
static void make_factors(double *totals, size_t count, double strength)
{
	double before = 0, after = 0;

	for (size_t i = 0; i < count; i++) {
		double factor = totals[i] > 0 ? pow(totals[i], -strength) : 0;

		before += totals[i];
		after += totals[i] * factor;
		totals[i] = factor;
	}
	for (size_t i = 0; after > 0 && i < count; i++)
		totals[i] *= before / after;
}

static void balance_logistic(struct loss *loss, size_t head)
{
	double factors[2];

	weigh_classes(loss, head, factors);
	make_factors(factors, 2, loss->options->class_weight);
	for (size_t i = 0; i < loss->count; i++)
		loss->weights[head * loss->count + i] *= factors[target(loss, head, i) > 0];
}

static void balance_softmax(struct loss *loss)
{
	size_t heads = loss->data->head_count;
	double factors[heads], totals[2];

	for (size_t head = 0; head < heads; head++) {
		weigh_classes(loss, head, totals);
		factors[head] = totals[1];
	}
	make_factors(factors, heads, loss->options->class_weight);
	for (size_t i = 0; i < loss->count; i++) {
		double factor = 0;

		for (size_t head = 0; head < heads; head++)
			factor = target(loss, head, i) > 0 ? factors[head] : factor;
		for (size_t head = 0; head < heads; head++)
			loss->weights[head * loss->count + i] *= factor;
	}
}

static float prior_odds(const struct loss *loss, size_t head)
{
	double totals[2], rest;

	weigh_classes(loss, head, totals);
	rest = loss->options->link == GBDT_SOFTMAX ? totals[0] + totals[1] : totals[0];
	return log((totals[1] + PRIOR_ROWS) / (rest + PRIOR_ROWS));
}

int loss__init(struct loss *loss, const struct gbdt_data *data, const struct gbdt_options *options,
	       float *bases)
{
	size_t heads = data->head_count;
	int err = 0;

	*loss = (struct loss){ .data = data, .options = options };
	loss->rows = calloc(data->row_count + 1, sizeof(*loss->rows));
	if (!loss->rows)
		return error_no_memory();
	append_rows(loss, false);
	loss->training_count = loss->count;
	append_rows(loss, true);
	if (!loss->training_count)
		return error_set(EINVAL, "there are no rows to train on");
	loss->weights = calloc(heads, loss->count * sizeof(float));
	loss->odds = calloc(heads, loss->count * sizeof(float));
	loss->probabilities = calloc(heads, loss->count * sizeof(float));
	if (!loss->weights || !loss->odds || !loss->probabilities)
		return error_no_memory();
	for (size_t head = 0; head < heads && !err; head++)
		err = take_weights(loss, head);
	if (options->link == GBDT_SOFTMAX)
		balance_softmax(loss);
	for (size_t head = 0; head < heads; head++) {
		if (options->link == GBDT_LOGISTIC)
			balance_logistic(loss, head);
		bases[head] = prior_odds(loss, head);
		for (size_t i = 0; i < loss->count; i++)
			loss->odds[head * loss->count + i] = bases[head];
	}
	return err;
}

void loss__release(struct loss *loss)
{
	free(loss->rows);
	free(loss->weights);
	free(loss->odds);
	free(loss->probabilities);
}

static int update_rows(void *context, size_t task, unsigned worker)
{
	struct loss *loss = context;
	size_t heads = loss->data->head_count, first = task * ROWS_PER_TASK;
	float scores[heads];

	(void)worker;
	for (size_t i = first; i < loss->count && i < first + ROWS_PER_TASK; i++) {
		for (size_t head = 0; head < heads; head++)
			scores[head] = loss->odds[head * loss->count + i];
		gbdt_apply_link(loss->options->link, scores, heads);
		for (size_t head = 0; head < heads; head++)
			loss->probabilities[head * loss->count + i] = scores[head];
	}
	return 0;
}

void loss__update(struct loss *loss)
{
	parallel_for((loss->count + ROWS_PER_TASK - 1) / ROWS_PER_TASK, loss->options->threads,
		     update_rows, loss);
}

double loss__held_out(const struct loss *loss, size_t head)
{
	double sum = 0;

	for (size_t i = loss->training_count; i < loss->count; i++) {
		double likelihood = loss->probabilities[head * loss->count + i];

		if (target(loss, head, i) <= 0)
			likelihood = loss->options->link == GBDT_SOFTMAX ? 1 : 1 - likelihood;
		sum -= loss->weights[head * loss->count + i] * log(fmax(likelihood, FLT_EPSILON));
	}
	return sum;
}

void loss__derive(const struct loss *loss, size_t head, const uint32_t *rows, size_t count,
		  moments *derivatives, struct split_rules *rules)
{
	const float *weights = loss->weights + head * loss->count;
	const float *probabilities = loss->probabilities + head * loss->count;
	double heads = loss->data->head_count, gradients = FLT_MIN, hessians = FLT_MIN;
	double gradient_scale, hessian_scale;

	for (size_t i = 0; i < count; i++) {
		double p = probabilities[rows[i]], weight = weights[rows[i]];

		gradients += weight * fabs(p - target(loss, head, rows[i]));
		hessians += weight * p * (1 - p);
	}
	gradient_scale = FIXED_POINT_TOTAL / gradients;
	hessian_scale = FIXED_POINT_TOTAL / hessians;
	for (size_t i = 0; i < count; i++) {
		double p = probabilities[rows[i]], weight = weights[rows[i]];
		double gradient = weight * (p - target(loss, head, rows[i])) * gradient_scale;

		derivatives[rows[i]] =
			(moments){ (int32_t)(gradient + copysign(0.5, gradient)),
				   (int32_t)(weight * p * (1 - p) * hessian_scale + 0.5), 1 };
	}
	rules->gradient_unit = 1 / gradient_scale;
	rules->hessian_unit = 1 / hessian_scale;
	/* Every class steps at once, so each takes Friedman's (K - 1) / K of its own step. */
	if (loss->options->link == GBDT_SOFTMAX)
		rules->hessian_unit *= heads / (heads - 1);
}
