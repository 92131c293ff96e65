#include "util/bytes.h"

#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"

void bytes__clear(struct bytes *bytes)
{
	bytes->size = 0;
	bytes->failed = false;
}

void bytes__release(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){ 0 };
}

uint8_t *bytes__extend(struct bytes *bytes, size_t size)
{
	if (bytes->size + size >= bytes->capacity &&
	    array_reserve(&bytes->data, &bytes->capacity, bytes->size + size + 1)) {
		bytes->failed = true;
		return NULL;
	}
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

void bytes__put(struct bytes *bytes, const void *data, size_t size)
{
	uint8_t *room = bytes__extend(bytes, size);

	if (room && size)
		memcpy(room, data, size);
}

void bytes__put_count(struct bytes *bytes, uint64_t count)
{
	uint8_t digits[10];
	size_t length = 0;

	for (; count > 0x7f; count >>= 7)
		digits[length++] = count | 0x80;
	digits[length++] = count;
	bytes__put(bytes, digits, length);
}

void bytes__put_text(struct bytes *bytes, const char *text)
{
	bytes__put(bytes, text ? text : "", text ? strlen(text) + 1 : 1);
}

static void put_bits(struct bytes *bytes, uint64_t bits, size_t size)
{
	bits = htole64(bits);
	bytes__put(bytes, &bits, size);
}

union double_bits {
	double value;
	uint64_t bits;
};

union float_bits {
	float value;
	uint32_t bits;
};

void bytes__put_double(struct bytes *bytes, double value)
{
	put_bits(bytes, (union double_bits){ value }.bits, sizeof(value));
}

void bytes__put_float(struct bytes *bytes, float value)
{
	put_bits(bytes, (union float_bits){ value }.bits, sizeof(value));
}

void bytes__put_rough(struct bytes *bytes, float value)
{
	uint32_t bits = (union float_bits){ isnan(value) ? NAN : value }.bits;

	put_bits(bytes, (bits + 0x8000) >> 16, 2);
}

const uint8_t *cursor__take(struct cursor *cursor, size_t size)
{
	cursor->failed |= size > cursor->left;
	if (cursor->failed)
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return cursor->at - size;
}

static uint64_t take_bits(struct cursor *cursor, size_t size)
{
	const uint8_t *data = cursor__take(cursor, size);
	uint64_t bits = 0;

	if (data)
		memcpy(&bits, data, size);
	return le64toh(bits);
}

uint64_t cursor__count(struct cursor *cursor)
{
	uint64_t count = 0;

	for (int shift = 0; shift < 64; shift += 7) {
		const uint8_t *digit = cursor__take(cursor, 1);

		if (!digit)
			break;
		count |= (uint64_t)(*digit & 0x7f) << shift;
		if (*digit < 0x80)
			return count;
	}
	cursor->failed = true;
	return 0;
}

size_t cursor__count_to(struct cursor *cursor, size_t most)
{
	uint64_t count = cursor__count(cursor);

	cursor->failed |= count > most;
	return cursor->failed ? 0 : count;
}

const char *cursor__text(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	const uint8_t *text = cursor__take(cursor, length + 1);

	return text ? (const char *)text : "";
}

double cursor__double(struct cursor *cursor)
{
	return (union double_bits){ .bits = take_bits(cursor, sizeof(double)) }.value;
}

float cursor__float(struct cursor *cursor)
{
	return (union float_bits){ .bits = take_bits(cursor, sizeof(float)) }.value;
}

float cursor__rough(struct cursor *cursor)
{
	return (union float_bits){ .bits = take_bits(cursor, 2) << 16 }.value;
}
