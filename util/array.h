#pragma once

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/*
 * Make the heap array that `items` points to hold at least `needed` elements, growing by doubling.
 * New elements are zero. On failure the array is unchanged.
 */
#define array_reserve(items, capacity, needed) \
	array_reserve_bytes(items, capacity, needed, sizeof(**(items)))
int array_reserve_bytes(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Smallest first. None may be NaN. */
void array_sort(double *values, size_t count);
