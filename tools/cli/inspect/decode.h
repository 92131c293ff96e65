/* Map contents as JSON, in the shapes that bpftool gives them. */
#pragma once

#include <stdint.h>

#include "tools/cli/inspect/json_stream.h"

struct btf;

/* ["0x01", "0x00", ...] */
void decode_bytes(struct json_stream *stream, const uint8_t *data, size_t size);

/* A value of a BTF type. It falls back on bytes if the type is unknown or larger than `size`. */
void decode_value(struct json_stream *stream, const struct btf *btf, uint32_t type_id,
		  const uint8_t *data, size_t size);
