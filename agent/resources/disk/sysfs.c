#include "agent/resources/disk/sysfs.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATH_LENGTH 96
#define SECTOR_BYTES 512
/* A loop device serves one request at a time from memory; NVMe and volumes serve many at once. */
#define PROMPT_LOOP_SECONDS 50e-6
#define PROMPT_SECONDS 100e-6
#define PROMPT_PARALLEL_SECONDS 1e-3

/* The columns of a stat file. Writes have the same first four as reads. */
enum column {
	REQUESTS,
	SECTORS = 2,
	MILLISECONDS,
	COLUMNS_PER_DIRECTION,
	IN_FLIGHT = 8,
	BUSY_MILLISECONDS,
	COLUMN_COUNT
};

/* sysfs spells the slash in a name such as cciss/c0d0 as an exclamation mark. */
static const char *disk_path(char path[PATH_LENGTH], const char *name, const char *file)
{
	char *start = path + strlen(SYSFS_BLOCK "/"), *slash;

	snprintf(path, PATH_LENGTH, SYSFS_BLOCK "/%s/%s", name, file);
	while ((slash = memchr(start, '/', strlen(name))))
		*slash = '!';
	return path;
}

static bool disk_has(const char *name, const char *pattern)
{
	char path[PATH_LENGTH];
	glob_t found;
	bool any = !glob(disk_path(path, name, pattern), GLOB_NOSORT, NULL, &found);

	globfree(&found);
	return any;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static int open_attribute(const char *name, const char *file)
{
	char path[PATH_LENGTH];

	return open(disk_path(path, name, file), O_RDONLY | O_CLOEXEC);
}

static bool read_numbers(int file, uint64_t *numbers, int count)
{
	char text[384], *next = text;
	ssize_t length = file < 0 ? -1 : pread(file, text, sizeof(text) - 1, 0);

	if (length <= 0)
		return false;
	text[length] = '\0';
	for (int i = 0; i < count; i++) {
		const char *start = next;

		numbers[i] = strtoull(start, &next, 10);
		if (next == start)
			return false;
	}
	return true;
}

/* False also if it cannot be read. */
static bool attribute_is(const char *name, const char *attribute, uint64_t value)
{
	int file = open_attribute(name, attribute);
	uint64_t number;
	bool found = read_numbers(file, &number, 1);

	if (file >= 0)
		close(file);
	return found && number == value;
}

struct disk_kind disk_kind_read(const char *name)
{
	bool bio_based = !disk_has(name, "mq") && disk_has(name, "stat");
	bool nvme = starts_with(name, "nvme"), loop = starts_with(name, "loop");
	/* An NVMe disk without requests is the head of several paths. */
	bool layered = (nvme && bio_based) || disk_has(name, "slaves/*");
	/* Virtual disks claim to rotate, whatever is behind them. */
	bool rotational = attribute_is(name, "queue/rotational", 1);

	return (struct disk_kind){
		.bio_based = bio_based,
		.stacked = loop || layered,
		.layered = layered,
		.rotational = rotational,
		.spins_down = rotational && (layered || starts_with(name, "sd")),
		.optical = starts_with(name, "sr") || starts_with(name, "fd"),
		.prompt_seconds = nvme || bio_based ? PROMPT_PARALLEL_SECONDS
				  : loop	    ? PROMPT_LOOP_SECONDS
						    : PROMPT_SECONDS,
	};
}

/* A fixed disk whose controller has died has no size either, and that is a failure. */
bool disk_has_no_medium(const char *name)
{
	return attribute_is(name, "size", 0) &&
	       (starts_with(name, "loop") || starts_with(name, "nbd") ||
		attribute_is(name, "removable", 1));
}

int disk_stat_open(const char *name)
{
	return open_attribute(name, "stat");
}

bool disk_stat__read(struct disk_stat *stat, int file)
{
	uint64_t columns[COLUMN_COUNT];

	if (!read_numbers(file, columns, COLUMN_COUNT))
		return false;
	for (size_t direction = 0; direction < DIRECTION_COUNT; direction++) {
		const uint64_t *own = &columns[direction * COLUMNS_PER_DIRECTION];

		stat->requests[direction] = own[REQUESTS];
		stat->sectors[direction] = own[SECTORS];
		stat->milliseconds[direction] = own[MILLISECONDS];
	}
	stat->in_flight = columns[IN_FLIGHT];
	stat->busy_milliseconds = columns[BUSY_MILLISECONDS];
	return true;
}

void disk_stat__count_since(const struct disk_stat *now, const struct disk_stat *before,
			    struct device_sums *sums)
{
	static const struct disk_stat unused;

	/* Counts fall only when the disk was made anew. */
	for (int direction = 0; direction < DIRECTION_COUNT; direction++)
		if (now->requests[direction] < before->requests[direction] ||
		    now->sectors[direction] < before->sectors[direction])
			before = &unused;
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		struct direction_sums *own = &sums->directions[direction];
		uint32_t milliseconds =
			now->milliseconds[direction] - before->milliseconds[direction];

		/* With iostats off they stand still, and the tracers' counts are all that we have.
		 */
		if (now->requests[direction] == before->requests[direction])
			continue;
		own->requests = now->requests[direction] - before->requests[direction];
		own->bytes = (now->sectors[direction] - before->sectors[direction]) * SECTOR_BYTES;
		own->total_ns = milliseconds * 1000000ULL;
	}
}

bool disk_in_flight_read(const char *name, unsigned in_flight[DIRECTION_COUNT])
{
	int file = open_attribute(name, "inflight");
	uint64_t numbers[DIRECTION_COUNT];
	bool found = read_numbers(file, numbers, DIRECTION_COUNT);

	if (file >= 0)
		close(file);
	for (int direction = 0; found && direction < DIRECTION_COUNT; direction++)
		in_flight[direction] = numbers[direction];
	return found;
}
