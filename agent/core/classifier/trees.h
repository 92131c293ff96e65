/* One GBDT, bound to our features. All zero is none. */
#pragma once

#include "agent/core/classifier/inputs.h"
#include "model/gbdt/scorer.h"

struct trees {
	const struct gbdt_scorer *scorer;
	struct inputs inputs;
	bool *reads;	      /* for each head, which inputs its trees test */
	float *probabilities; /* of the latest sample, for each head; NaN with nothing to go by */
	float *contributions;
};

struct head {
	struct trees *trees; /* NULL if there is no such head */
	size_t index;
};

int trees__bind(struct trees *trees, const struct gbdt_scorer *scorer);
void trees__release(struct trees *trees);
void trees__score(struct trees *trees, const float features[FEATURE_COUNT]);

/* Of the latest sample. */
float head__probability(struct head head);
size_t head__evidence(struct head head, struct evidence evidence[EVIDENCE_MAX]);

/* Score other features than the latest sample's, of which the two above then speak. */
float head__rescore(struct head head, const float features[FEATURE_COUNT]);
