/* The GBDT and the TAN that a judge asks, bound to our features and faults. */
#pragma once

#include "agent/verdict/models/inputs.h"
#include "model/model.h"

#define NO_HEAD (-1)

struct models {
	struct model file; /* empty without a model file */
	const struct gbdt_scorer *gbdt;
	const struct tan_scorer *tan;
	struct inputs gbdt_inputs, tan_inputs;
	size_t head_count;
	const char *const *head_names;
	int fault_heads[FAULT_COUNT];
	bool *reads;	      /* for each head, which inputs its trees test */
	float *probabilities; /* of the latest sample, for each head; NaN if it had nothing to go by
			       */
	float *contributions;
};

/* The built-in models, each replaced by the file's if that has one of its kind. */
int models__open(struct models *models, const char *path);
void models__close(struct models *models);

/* Score the next sample: the heads into `probabilities`, and the TAN into the verdict. */
void models__score(struct models *models, const float features[FEATURE_COUNT],
		   struct verdict *verdict);

/* What speaks most for a head in the latest sample. */
size_t models__evidence(struct models *models, size_t head, struct evidence evidence[EVIDENCE_MAX]);

/* What speaks for and against a fault in any sample. It writes nothing to `models`. */
size_t models__explain(const struct models *models, const float features[FEATURE_COUNT],
		       enum fault fault, struct evidence *evidence, size_t capacity);
