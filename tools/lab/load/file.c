/*
 * read   block=N bytes within the first size=N of file=F; cold=1 drops the file after each pass
 * write  the same; sync=1 waits for each block to reach the disk
 *
 * Both take direct=1 and random=1.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/lab/load/load.h"

#define DIRECT_ALIGNMENT 4096

static int file;
static long block, blocks, pass, cold, synchronous;
static void *buffer;

static void open_file(int flags)
{
	file = open(setting_text("file"), flags | (setting("direct", 0) ? O_DIRECT : 0), 0600);
	require(file >= 0, "file");
	block = setting("block", DIRECT_ALIGNMENT);
	blocks = setting("size", lseek(file, 0, SEEK_END)) / block;
	/* Random reads would soon find what they had read themselves. */
	pass = setting("random", 0) ? blocks / 4 : blocks;
	require(pass > 0 && !posix_memalign(&buffer, DIRECT_ALIGNMENT, block), "size");
	memset(buffer, 'x', block);
	cold = setting("cold", 0);
	synchronous = setting("sync", 0);
}

static void open_to_read(void)
{
	open_file(O_RDONLY);
}

static void open_to_write(void)
{
	open_file(O_WRONLY | O_CREAT);
}

static void read_block(void)
{
	static long done;

	if (cold && done++ % pass == 0)
		posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
	require(pread(file, buffer, block, next_item(blocks) * block) >= 0, "read");
}

static void write_block(void)
{
	require(pwrite(file, buffer, block, next_item(blocks) * block) >= 0, "write");
	if (synchronous)
		fdatasync(file);
}

const struct work file_works[] = {
	{ "read", open_to_read, read_block },
	{ "write", open_to_write, write_block },
	{ 0 },
};
