#include <math.h>
#include <stdlib.h>

#include "model/prepare/prepare.h"
#include "model/prepare/types.h"
#include "util/error.h"

/* Count each row's values, and return how many features have any. */
static size_t count_present(const struct dataset *dataset, size_t *present)
{
	size_t measured = 0;

	for (size_t feature = 0; feature < dataset->feature_count; feature++) {
		const float *values = dataset__column(dataset, feature);
		bool any = false;

		for (size_t row = 0; row < dataset->rows; row++) {
			present[row] += !isnan(values[row]);
			any |= !isnan(values[row]);
		}
		measured += any;
	}
	return measured;
}

struct dataset *prepare_drop(const struct dataset *dataset, double max_missing_share,
			     size_t *origins)
{
	size_t *present = calloc(2 * dataset->rows + 1, sizeof(*present));
	struct dataset *result = NULL;
	size_t count = 0, measured, *kept;

	if (!present) {
		error_no_memory();
		return NULL;
	}
	kept = origins ? origins : present + dataset->rows;
	measured = count_present(dataset, present);
	for (size_t row = 0; row < dataset->rows; row++)
		if (dataset->labels[row] &&
		    (double)(measured - present[row]) <= max_missing_share * measured + 1e-9)
			kept[count++] = row;
	if (count)
		result = dataset__select(dataset, kept, count);
	else
		error_set(EINVAL, "no row has a label and at least %g%% of its features",
			  100 * (1 - max_missing_share));
	free(present);
	return result;
}

static int ascending(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

static float typical_value(const float *values, const struct type *type, enum fill_method method,
			   float *scratch)
{
	size_t count = 0;
	double sum = 0;

	for (size_t i = 0; i < type->count; i++) {
		if (!isnan(values[type->rows[i]])) {
			scratch[count++] = values[type->rows[i]];
			sum += values[type->rows[i]];
		}
	}
	if (!count)
		return NAN;
	if (method == FILL_MEAN)
		return sum / count;
	qsort(scratch, count, sizeof(*scratch), ascending);
	return ((double)scratch[(count - 1) / 2] + scratch[count / 2]) / 2;
}

static bool has_gap(const float *values, const struct type *type)
{
	for (size_t i = 0; i < type->count; i++)
		if (isnan(values[type->rows[i]]))
			return true;
	return false;
}

static void fill_feature(float *values, const struct types *types, enum fill_method method,
			 float *scratch)
{
	const struct type all = { types->rows, types->row_count };
	float overall;

	if (!has_gap(values, &all))
		return;
	overall = typical_value(values, &all, method, scratch);
	for (const struct type *type = types->each; type < types->each + types->count; type++) {
		float own = typical_value(values, type, method, scratch);

		for (size_t i = 0; i < type->count; i++)
			if (isnan(values[type->rows[i]]))
				values[type->rows[i]] = isnan(own) ? overall : own;
	}
}

int prepare_fill(struct dataset *dataset, enum fill_method method)
{
	float *scratch = calloc(dataset->rows + 1, sizeof(*scratch));
	struct types types;
	int err = types__gather(&types, dataset);

	if (!scratch)
		err = error_no_memory();
	for (size_t feature = 0; !err && feature < dataset->feature_count; feature++)
		fill_feature(dataset__column(dataset, feature), &types, method, scratch);
	types__release(&types);
	free(scratch);
	return err;
}
