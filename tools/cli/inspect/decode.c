#include "tools/cli/inspect/decode.h"

#include <bpf/btf.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

/* One value whose type is resolved and known to fit its bytes. */
struct typed {
	const struct btf *btf;
	const struct btf_type *type;
	const uint8_t *data;
	size_t size;
};

void decode_bytes(struct json_stream *stream, const uint8_t *data, size_t size)
{
	json_stream__open(stream, '[');
	for (size_t i = 0; i < size; i++)
		json_stream__literal(stream, "\"0x%02x\"", data[i]);
	json_stream__close(stream, ']');
}

/* Both architectures that we build for are little-endian. */
static uint64_t read_bits(const uint8_t *data, size_t first, size_t count)
{
	uint64_t value = 0;

	for (size_t bit = 0; bit < count && bit < 64; bit++)
		value |= (uint64_t)(data[(first + bit) / CHAR_BIT] >> (first + bit) % CHAR_BIT & 1)
			 << bit;
	return value;
}

static uint64_t as_unsigned(const struct typed *value)
{
	return read_bits(value->data, 0, value->size * CHAR_BIT);
}

static int64_t as_signed(const struct typed *value)
{
	uint64_t sign = 1ULL << (value->size * CHAR_BIT - 1);

	return (int64_t)((as_unsigned(value) ^ sign) - sign);
}

static void decode_integer(struct json_stream *stream, const struct typed *value)
{
	int encoding = btf_is_int(value->type) ? btf_int_encoding(value->type) : 0;

	if (encoding & BTF_INT_BOOL)
		json_stream__literal(stream, "%s", as_unsigned(value) ? "true" : "false");
	else if (encoding & BTF_INT_SIGNED)
		json_stream__literal(stream, "%" PRId64, as_signed(value));
	else
		json_stream__literal(stream, "%" PRIu64, as_unsigned(value));
}

static void decode_enum(struct json_stream *stream, const struct typed *value)
{
	const struct btf_enum *names = btf_enum(value->type);

	for (int i = 0; i < btf_vlen(value->type); i++) {
		if (names[i].val == as_signed(value)) {
			json_stream__text(stream,
					  btf__name_by_offset(value->btf, names[i].name_off));
			return;
		}
	}
	json_stream__literal(stream, "%" PRId64, as_signed(value));
}

static const struct btf_type *resolve(const struct btf *btf, uint32_t type_id)
{
	int resolved = btf__resolve_type(btf, type_id);

	return resolved < 0 ? NULL : btf__type_by_id(btf, resolved);
}

/* Only terminated, printable ASCII in a char array is text. */
static bool is_text(const struct typed *value)
{
	const struct btf_type *element = resolve(value->btf, btf_array(value->type)->type);
	size_t length = strnlen((const char *)value->data, value->size);

	if (!element || length == value->size ||
	    strcmp(btf__name_by_offset(value->btf, element->name_off), "char") != 0)
		return false;
	for (size_t i = 0; i < length; i++)
		if (value->data[i] < ' ' || value->data[i] > '~')
			return false;
	return true;
}

static void decode_part(struct json_stream *stream, const struct typed *whole, uint32_t type_id,
			size_t offset)
{
	if (offset > whole->size)
		offset = whole->size;
	decode_value(stream, whole->btf, type_id, whole->data + offset, whole->size - offset);
}

static void decode_array(struct json_stream *stream, const struct typed *value)
{
	const struct btf_array *array = btf_array(value->type);

	if (is_text(value)) {
		json_stream__text(stream, (const char *)value->data);
		return;
	}
	json_stream__open(stream, '[');
	for (size_t i = 0; i < array->nelems; i++)
		decode_part(stream, value, array->type, i * (value->size / array->nelems));
	json_stream__close(stream, ']');
}

static void decode_members(struct json_stream *stream, const struct typed *value)
{
	const struct btf_member *members = btf_members(value->type);

	json_stream__open(stream, '{');
	for (int i = 0; i < btf_vlen(value->type); i++) {
		size_t first = btf_member_bit_offset(value->type, i);
		size_t bits = btf_member_bitfield_size(value->type, i);

		json_stream__key(stream, btf__name_by_offset(value->btf, members[i].name_off));
		if (bits && first + bits <= value->size * CHAR_BIT)
			json_stream__literal(stream, "\"0x%" PRIx64 "\"",
					     read_bits(value->data, first, bits));
		else
			decode_part(stream, value, members[i].type, first / CHAR_BIT);
	}
	json_stream__close(stream, '}');
}

/* {".bss": [{variable: value}, ...]} */
static void decode_section(struct json_stream *stream, const struct typed *value)
{
	const struct btf_var_secinfo *variables = btf_var_secinfos(value->type);

	json_stream__open(stream, '{');
	json_stream__key(stream, btf__name_by_offset(value->btf, value->type->name_off));
	json_stream__open(stream, '[');
	for (int i = 0; i < btf_vlen(value->type); i++) {
		const struct btf_type *variable = btf__type_by_id(value->btf, variables[i].type);

		if (!variable)
			continue;
		json_stream__open(stream, '{');
		json_stream__key(stream, btf__name_by_offset(value->btf, variable->name_off));
		decode_part(stream, value, variable->type, variables[i].offset);
		json_stream__close(stream, '}');
	}
	json_stream__close(stream, ']');
	json_stream__close(stream, '}');
}

void decode_value(struct json_stream *stream, const struct btf *btf, uint32_t type_id,
		  const uint8_t *data, size_t size)
{
	const struct btf_type *type = btf && type_id ? resolve(btf, type_id) : NULL;
	int64_t needed = type ? btf__resolve_size(btf, type_id) : -1;
	struct typed value = { btf, type, data, needed };
	bool scalar = needed > 0 && needed <= (int64_t)sizeof(uint64_t);

	if (needed < 0 || value.size > size)
		decode_bytes(stream, data, size);
	else if (scalar && (btf_is_int(type) || btf_is_ptr(type) || btf_is_enum64(type)))
		decode_integer(stream, &value);
	else if (scalar && btf_is_enum(type))
		decode_enum(stream, &value);
	else if (btf_is_array(type))
		decode_array(stream, &value);
	else if (btf_is_composite(type))
		decode_members(stream, &value);
	else if (btf_is_datasec(type))
		decode_section(stream, &value);
	else
		decode_bytes(stream, data, value.size);
}
