/* The lab's recordings as training rows: features as the agent would see them, and labels. */
#pragma once

#include "agent/core/findings/faults.h"

#define UNJUDGED (-1)

struct corpus_row {
	float features[FEATURE_COUNT];
	int8_t faults[FAULT_COUNT]; /* 1, 0 or UNJUDGED */
	int8_t victim_slow;	    /* likewise */
	uint32_t run;
};

/* All zero is empty. */
struct corpus {
	struct corpus_row *rows;
	size_t count, capacity;
	uint32_t runs;
};

int corpus__add_file(struct corpus *corpus, const char *path);
