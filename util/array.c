#include "util/array.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"

int array_reserve_bytes(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = needed > *capacity * 2 ? needed : *capacity * 2;
	char *block;

	if (needed <= *capacity)
		return 0;
	memcpy(&block, items, sizeof(block));
	block = reallocarray(block, wanted, item_size);
	if (!block)
		return error_no_memory();
	memset(block + *capacity * item_size, 0, (wanted - *capacity) * item_size);
	memcpy(items, &block, sizeof(block));
	*capacity = wanted;
	return 0;
}

static int ascending(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

void array_sort(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), ascending);
}
