/* A store that a command writes by itself, as `record file F.db` does. */
#pragma once

#include "agent/history/store/store.h"
#include "agent/history/writer.h"

/* The path of one that is only in memory. */
#define IN_MEMORY ""

struct recording {
	struct store *store;
	struct writer writer;
	struct retention retention; /* all zero keeps everything */
};

/* An existing store is added to. */
struct recording *recording__open(const char *path);

/* Commits every few seconds, so a kill loses at most the last ten. */
int recording__append(struct recording *recording, struct record *record);

/* Close the incidents, and write what is left. */
int recording__finish(struct recording *recording);
void recording__free(struct recording *recording);
