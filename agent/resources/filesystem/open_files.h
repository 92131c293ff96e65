/* Finds who has files open on the mounts that are in trouble. Their charges go to the ledger. */
#pragma once

#include "agent/resources/filesystem/watcher.h"

struct filesystem_bpf;

struct open_files {
	struct filesystem_bpf *bpf; /* NULL if its programs are not loaded */
	double searched_at, cost;
};

/* Search if it is time to, and give the survey's mounts the deleted files that were last found. */
void open_files__search(struct open_files *files, struct survey *survey);
