/* One pass over the text of a model that finds its trees and checks its limits, using no memory. */
#pragma once

#include <stddef.h>

#define MODEL_MAX_BYTES ((size_t)128 << 20) /* of JSON, once unpacked */
/* Of memory, once parsed. */
#define MODEL_MAX_TREE_BYTES ((size_t)64 << 20)
#define MODEL_MAX_REST_BYTES ((size_t)32 << 20)

struct model_survey {
	size_t trees_start, trees_end; /* between the list's brackets; both 0 without one */
	size_t tree_count;
};

/*
 * The trees are the first list "trees" in an object `parent`; -ENODATA means that it has no end.
 * Other faults of syntax are left to the parser.
 */
int model_survey__take(struct model_survey *survey, const char *text, size_t size,
		       const char *parent);
