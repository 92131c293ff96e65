/* Flavours, since vmlinux/mm.h declares other fields of the same types. */
#pragma once

#include "vmlinux/types.h"

#define S_IFMT 0170000
#define S_IFREG 0100000

struct super_block___fs {
	dev_t s_dev;
} CO_RE;

struct inode___fs {
	unsigned short i_mode;
	struct super_block___fs *i_sb;
	unsigned long i_ino;
	unsigned int i_nlink;
	s64 i_size;
	u64 i_blocks;
} CO_RE;

struct address_space___fs {
	struct inode___fs *host;
} CO_RE;

struct page___fs {
	struct address_space___fs *mapping;
} CO_RE;
