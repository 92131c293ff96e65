/* The files in the state directory: who may read them, and replacing a damaged store. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "agent/history/store/store.h"

/* For the agent's user, and for its group if that is the one that may query the agent. */
mode_t state_file_mode(void);

/*
 * Make the directory and the store's file if they are missing, close our files to other users, and
 * complete a replacement that a crash cut short.
 */
int state_files_prepare(const char *directory, const char *store, mode_t mode);

/* Put what can be read of the store in its place. The damaged file is kept, as `aside`. */
int state_files_salvage(const char *store, mode_t mode, char aside[static PATH_MAX],
			struct loss *loss);
