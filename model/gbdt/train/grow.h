/* Growing one regression tree on the derivatives of the loss. */
#pragma once

#include "model/gbdt/train/split.h"

struct growth {
	struct split_rules rules;
	const struct input_bins *bins;
	const enum gbdt_use *uses; /* optional */
	const uint32_t *inputs;	   /* those drawn for this tree */
	size_t input_count;
	const moments *derivatives; /* for each training row */
	uint32_t *rows;		    /* those drawn for this tree; they are reordered */
	size_t row_count;
	float *odds; /* for each training row; those drawn have their leaf's value added */

	/* The result, with room for a full tree. */
	struct gbdt_node *nodes;
	size_t node_count;
};

int growth__run(struct growth *growth);
