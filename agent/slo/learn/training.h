/* The slow part of learning. It shares nothing, so any thread may run it. */
#pragma once

#include "agent/slo/learn/baseline.h"
#include "model/tan/tan.h"

/* The examples that a model is induced from. */
enum {
	TRAINING_RECENT,
	TRAINING_ALL,
	TRAINING_ONE_CAUSE,
	TRAINING_MODELS_MAX
};

struct training {
	struct dataset *datasets[TRAINING_MODELS_MAX]; /* any may be NULL */
	struct dataset *ahead;			       /* for the forecast */

	/* After the run; NULL where there was nothing to learn. */
	struct tan *models[TRAINING_MODELS_MAX];
	double accuracies[TRAINING_MODELS_MAX]; /* balanced, with selection inside the folds */
	struct tan *forecast;
};

/* It is empty until examples are added. Without memory for them they are left out. */
struct training *training__new(void);
void training__add_general(struct training *training, const struct examples *examples);
void training__add_forecast(struct training *training, const struct examples *examples);

/* Only the violations in which `resource` stood out: among other kinds, a new one would be lost. */
void training__add_cause(struct training *training, const struct examples *examples,
			 const struct baseline *baseline, enum subsystem resource);

void training__run(struct training *training);
void training__free(struct training *training);
