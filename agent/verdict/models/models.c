#include "agent/verdict/models/models.h"

#include <math.h>
#include <stdlib.h>

#include "model/base/error.h"
#include "model/gbdt/scorer.h"
#include "model/stock/stock.h"
#include "model/tan/scorer.h"

static int bind_gbdt(struct models *models)
{
	const struct gbdt_scorer *gbdt = models->gbdt;
	size_t inputs = gbdt->input_count;
	int err = inputs__bind(&models->gbdt_inputs, gbdt->input_names, inputs);

	models->head_count = gbdt->head_count;
	models->head_names = gbdt->head_names;
	models->reads = calloc(gbdt->head_count * inputs + 1, sizeof(*models->reads));
	models->probabilities = calloc(gbdt->head_count + 1, sizeof(*models->probabilities));
	models->contributions = calloc(inputs + 1, sizeof(*models->contributions));
	if (!models->reads || !models->probabilities || !models->contributions)
		return error_no_memory();
	for (size_t head = 0; !err && head < gbdt->head_count; head++) {
		int fault = fault_find(gbdt->head_names[head]);
		bool *reads = models->reads + head * inputs;

		if (fault >= 0)
			models->fault_heads[fault] = head;
		gbdt_scorer__used_inputs(gbdt, head, reads);
		for (size_t i = 0; !err && i < inputs; i++)
			err = reads[i] ? inputs__require(&models->gbdt_inputs, i) : 0;
	}
	return err;
}

static int bind_tan(struct models *models, const char *const *names)
{
	int err = inputs__bind(&models->tan_inputs, names, models->tan->count);

	for (int i = 0; !err && i < models->tan->count; i++)
		err = inputs__require(&models->tan_inputs, i);
	return err;
}

int models__open(struct models *models, const char *path)
{
	const struct model *file = &models->file;
	int err = path ? model__load(&models->file, path) : 0;

	if (err)
		return err;
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		models->fault_heads[fault] = NO_HEAD;
	models->gbdt = file->gbdt_scorer ? file->gbdt_scorer : stock_gbdt();
	models->tan = file->tan_scorer ? file->tan_scorer : stock_tan();
	if (models->gbdt)
		err = bind_gbdt(models);
	if (!err && models->tan)
		err = bind_tan(models, file->tan_scorer ? file->tan_inputs : stock_tan_inputs());
	return err && path ? error_set(-err, "%s: %s", path, error_message()) : err;
}

void models__close(struct models *models)
{
	inputs__release(&models->gbdt_inputs);
	inputs__release(&models->tan_inputs);
	free(models->reads);
	free(models->probabilities);
	free(models->contributions);
	model__release(&models->file);
}

/* `among` may be NULL for all of them. */
static bool any_measured(const struct inputs *inputs, const bool *among)
{
	for (size_t i = 0; i < inputs->count; i++)
		if ((!among || among[i]) && !isnan(inputs->row[i]))
			return true;
	return false;
}

void models__score(struct models *models, const float features[FEATURE_COUNT],
		   struct verdict *verdict)
{
	struct inputs *trees = &models->gbdt_inputs, *metrics = &models->tan_inputs;
	float weights[TAN_MAX_METRICS] = { 0 };

	inputs__advance(trees, features);
	inputs__advance(metrics, features);
	if (models->gbdt)
		gbdt_scorer__score(models->gbdt, trees->row, models->probabilities);
	for (size_t head = 0; head < models->head_count; head++)
		if (!any_measured(trees, models->reads + head * trees->count))
			models->probabilities[head] = NAN;

	verdict->stall_probability = NAN;
	verdict->attributed_count = 0;
	if (!any_measured(metrics, NULL))
		return;
	verdict->stall_probability =
		tan_probability(tan_scorer__score(models->tan, metrics->row, weights));
	verdict->attributed_count = inputs__rank(metrics, metrics->row, weights, false,
						 verdict->attributed, ATTRIBUTED_MAX);
}

size_t models__evidence(struct models *models, size_t head, struct evidence evidence[EVIDENCE_MAX])
{
	const struct inputs *inputs = &models->gbdt_inputs;

	gbdt_scorer__explain(models->gbdt, inputs->row, head, models->contributions);
	return inputs__rank(inputs, inputs->row, models->contributions, false, evidence,
			    EVIDENCE_MAX);
}

size_t models__explain(const struct models *models, const float features[FEATURE_COUNT],
		       enum fault fault, struct evidence *evidence, size_t capacity)
{
	int head = models->fault_heads[fault];
	const struct inputs *inputs = head == NO_HEAD ? &models->tan_inputs : &models->gbdt_inputs;
	float *row, *weights;
	size_t count;

	if (!inputs->count || (head == NO_HEAD && fault != FAULT_UNKNOWN))
		return 0;
	row = calloc(2 * inputs->count, sizeof(*row));
	if (!row)
		return 0;
	weights = row + inputs->count;
	inputs__gather(inputs, features, row);
	if (head == NO_HEAD)
		tan_scorer__score(models->tan, row, weights);
	else
		gbdt_scorer__explain(models->gbdt, row, head, weights);
	count = inputs__rank(inputs, row, weights, true, evidence, capacity);
	free(row);
	return count;
}
