#include "model/prepare/types.h"

#include <stdlib.h>

#include "util/error.h"

static int by_label_then_row(const void *left, const void *right, void *context)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const label_set *labels = context;

	if (labels[a] != labels[b])
		return labels[a] < labels[b] ? -1 : 1;
	return (a > b) - (a < b);
}

int types__gather(struct types *types, const struct dataset *dataset)
{
	label_set previous = 0;

	*types = (struct types){ .each = calloc(dataset->rows + 1, sizeof(*types->each)),
				 .rows = calloc(dataset->rows + 1, sizeof(*types->rows)) };
	if (!types->each || !types->rows)
		return error_no_memory();
	for (size_t row = 0; row < dataset->rows; row++)
		if (dataset->labels[row])
			types->rows[types->row_count++] = row;
	qsort_r(types->rows, types->row_count, sizeof(*types->rows), by_label_then_row,
		dataset->labels);
	for (size_t i = 0; i < types->row_count; i++) {
		if (dataset->labels[types->rows[i]] != previous)
			types->each[types->count++].rows = &types->rows[i];
		previous = dataset->labels[types->rows[i]];
		types->each[types->count - 1].count++;
	}
	return 0;
}

void types__release(struct types *types)
{
	free(types->each);
	free(types->rows);
}
