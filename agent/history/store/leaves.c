/* The layout is that of sqlite.org/fileformat2.html, sections 1.6 and 2.1. */
#include "agent/history/store/leaves.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

#define TABLE_LEAF 13
#define LOCAL_MOST (STORE_PAGE_SIZE - 35)
#define LOCAL_LEAST ((STORE_PAGE_SIZE - 12) * 32 / 255 - 23)
#define OVERFLOW_ROOM (STORE_PAGE_SIZE - 4)
#define ROW_LARGEST_BYTES (1 << 20)

static uint64_t take_big_endian(struct cursor *in, size_t size)
{
	const uint8_t *bytes = cursor__take(in, size);
	uint64_t value = 0;

	for (size_t i = 0; bytes && i < size; i++)
		value = value << 8 | bytes[i];
	return value;
}

/* No number of ours needs the ninth byte, which has another form. */
static uint64_t take_varint(struct cursor *in)
{
	uint64_t value = 0, byte;

	do {
		byte = take_big_endian(in, 1);
		value = value << 7 | (byte & 0x7f);
	} while (byte & 0x80);
	return value;
}

static struct cursor read_page(int fd, uint64_t number, uint8_t page[static STORE_PAGE_SIZE])
{
	bool whole = number && pread(fd, page, STORE_PAGE_SIZE, (number - 1) * STORE_PAGE_SIZE) ==
				       STORE_PAGE_SIZE;

	return (struct cursor){ page, whole ? STORE_PAGE_SIZE : 0, !whole };
}

static bool take_payload(int fd, struct cursor *cell, size_t size, struct bytes *payload)
{
	size_t local =
		size <= LOCAL_MOST ? size : LOCAL_LEAST + (size - LOCAL_LEAST) % OVERFLOW_ROOM;
	uint8_t page[STORE_PAGE_SIZE];
	const uint8_t *part;
	uint64_t next;

	local = local <= LOCAL_MOST ? local : LOCAL_LEAST;
	part = cursor__take(cell, local);
	next = local < size ? take_big_endian(cell, 4) : 0;
	bytes__clear(payload);
	while (part) {
		struct cursor overflow;

		bytes__put(payload, part, local);
		if (payload->size == size || payload->failed)
			break;
		overflow = read_page(fd, next, page);
		next = take_big_endian(&overflow, 4);
		local = fmin(size - payload->size, OVERFLOW_ROOM);
		part = cursor__take(&overflow, local);
	}
	return part && !payload->failed;
}

/* No number of ours is negative. */
static char take_column(struct cursor *body, uint64_t type, double *number, struct blob *blob)
{
	static const size_t widths[] = { 0, 1, 2, 3, 4, 6, 8, 8, 0, 0, 0, 0 };
	uint64_t bits;

	if (type >= 12) {
		*blob = (struct blob){ cursor__take(body, (type - 12) / 2), (type - 12) / 2 };
		return type % 2 ? 't' : 'b';
	}
	bits = take_big_endian(body, widths[type]);
	*number = type == 9 ? 1 : bits;
	if (type == 7)
		memcpy(number, &bits, sizeof(*number));
	return type ? 'n' : '-';
}

static bool parse_row(const struct bytes *payload, struct leaf_row *row)
{
	struct cursor header = { payload->data, payload->size, false }, body = header;

	cursor__take(&body, take_varint(&header));
	for (size_t i = 0, rest = body.left; header.left > rest && i < LEAF_COLUMNS_MAX; i++)
		row->shape[i] =
			take_column(&body, take_varint(&header), &row->numbers[i], &row->blobs[i]);
	return !header.failed && !body.failed && !body.left;
}

static bool read_cell(int fd, struct cursor cell, struct bytes *payload, struct leaf_row *row)
{
	uint64_t size = take_varint(&cell);

	*row = (struct leaf_row){ .id = take_varint(&cell) };
	return size && size <= ROW_LARGEST_BYTES && take_payload(fd, &cell, size, payload) &&
	       parse_row(payload, row);
}

int leaves_scan(const char *path, int (*visit)(void *context, const struct leaf_row *row),
		void *context)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), result = 0;
	struct bytes payload = { 0 };
	struct stat file = { 0 };

	if (fd < 0 || fstat(fd, &file))
		result = error_from_errno("cannot read %s", path);
	for (off_t number = 2; !result && number <= file.st_size / STORE_PAGE_SIZE; number++) {
		uint8_t data[STORE_PAGE_SIZE];
		struct cursor page = read_page(fd, number, data), header = page;
		size_t cells;

		if (take_big_endian(&header, 1) != TABLE_LEAF)
			continue;
		cursor__take(&header, 2);
		cells = take_big_endian(&header, 2);
		cursor__take(&header, 3);
		for (; cells && !result && !header.failed; cells--) {
			struct cursor cell = page;
			struct leaf_row row;

			cursor__take(&cell, take_big_endian(&header, 2));
			if (read_cell(fd, cell, &payload, &row))
				result = visit(context, &row);
		}
	}
	bytes__release(&payload);
	if (fd >= 0)
		close(fd);
	return result;
}
