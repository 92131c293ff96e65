/*
 * touch     a page of size=N bytes of anonymous memory; only reads it with readonly=1
 * allocate  a fresh page, until size=N bytes are in use; then start again
 * map       a page of file=F; dirties it with dirty=1; cold=1 drops the file after each pass
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tools/lab/load/load.h"

static char *region;
static size_t page_size, pages;
static long writes, cold;
static int file = -1;

static void map_region(size_t size, int flags)
{
	page_size = sysconf(_SC_PAGESIZE);
	pages = size / page_size;
	region = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
	require(region != MAP_FAILED, "mmap");
	madvise(region, size, MADV_NOHUGEPAGE);
}

static void reserve(void)
{
	map_region(setting("size", 1 << 26), MAP_ANONYMOUS | MAP_PRIVATE);
	writes = !setting("readonly", 0);
}

static void populate(void)
{
	reserve();
	memset(region, 1, pages * page_size);
}

static void map_file(void)
{
	file = open(setting_text("file"), O_RDWR);
	require(file >= 0, "file");
	map_region(setting("size", lseek(file, 0, SEEK_END)), MAP_SHARED);
	if (setting("random", 0))
		madvise(region, pages * page_size, MADV_RANDOM);
	writes = setting("dirty", 0);
	cold = setting("cold", 0);
}

static void touch(void)
{
	volatile char *byte = region + next_item(pages) * page_size;
	char value = *byte;

	if (writes)
		*byte = (char)(value | 1);
}

static void allocate(void)
{
	size_t page = next_item(pages);

	if (!page)
		madvise(region, pages * page_size, MADV_DONTNEED);
	region[page * page_size] = 1;
}

static void touch_file(void)
{
	static size_t touched;

	if (cold && touched++ % (pages / 4) == 0) {
		madvise(region, pages * page_size, MADV_DONTNEED);
		posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	}
	touch();
}

const struct work memory_works[] = {
	{ "touch", populate, touch },
	{ "allocate", reserve, allocate },
	{ "map", map_file, touch_file },
	{ 0 },
};
