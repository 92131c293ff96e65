/* Writing and reading the little-endian values that stored samples are made of. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zero is empty. Running out of memory sets `failed`, so check once, at the end. */
struct bytes {
	uint8_t *data;
	size_t size, capacity;
	bool failed;
};

void bytes__clear(struct bytes *bytes);
void bytes__release(struct bytes *bytes);

/* Grow by `size` bytes and return them, or NULL. */
uint8_t *bytes__extend(struct bytes *bytes, size_t size);

void bytes__put(struct bytes *bytes, const void *data, size_t size);
void bytes__put_count(struct bytes *bytes, uint64_t count); /* seven bits a byte */
void bytes__put_text(struct bytes *bytes, const char *text);
void bytes__put_double(struct bytes *bytes, double value);
void bytes__put_float(struct bytes *bytes, float value);
void bytes__put_rough(struct bytes *bytes, float value); /* two bytes, within 0.4% */

/* Reading past the end sets `failed` and gives zeros, so check once, at the end. */
struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

const uint8_t *cursor__take(struct cursor *cursor, size_t size);
uint64_t cursor__count(struct cursor *cursor);
size_t cursor__count_to(struct cursor *cursor, size_t most); /* a larger one fails */
const char *cursor__text(struct cursor *cursor);
double cursor__double(struct cursor *cursor);
float cursor__float(struct cursor *cursor);
float cursor__rough(struct cursor *cursor);
