/* The slow part of learning. A lesson shares nothing, so any thread may study it. */
#pragma once

#include "agent/slo/learn/baseline.h"
#include "model/tan/tan.h"

/* The examples that a model is induced from. */
enum {
	LESSON_RECENT,
	LESSON_ALL,
	LESSON_ONE_CAUSE,
	LESSON_MODELS_MAX
};

struct lesson {
	struct dataset *datasets[LESSON_MODELS_MAX]; /* any may be NULL */
	struct dataset *ahead;			     /* for the forecast */

	/* After the study; NULL where there was nothing to learn. */
	struct tan *models[LESSON_MODELS_MAX];
	double accuracies[LESSON_MODELS_MAX]; /* balanced, with selection inside the folds */
	struct tan *forecast;
};

/* A lesson is empty until examples are added. Without memory for them they are left out. */
struct lesson *lesson__new(void);
void lesson__add_general(struct lesson *lesson, const struct examples *examples);
void lesson__add_forecast(struct lesson *lesson, const struct examples *examples);

/* Only the violations in which `resource` stood out: among other kinds, a new one would be lost. */
void lesson__add_cause(struct lesson *lesson, const struct examples *examples,
		       const struct baseline *baseline, enum resource resource);

void lesson__study(struct lesson *lesson);
void lesson__free(struct lesson *lesson);
