/* Separate debug files, found on disk by build id or debug link. */
#pragma once

#include <elfutils/libdwfl.h>

/* A descriptor of the one that belongs to the module at `path`, or -1. `link` may be NULL. */
int debug_file_open(int file_server, Dwfl_Module *module, const char *path, const char *link,
		    GElf_Word crc);
