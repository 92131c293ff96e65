/* Trains and saves a learner on workers, so that the event loop only scores. */
#pragma once

#include "agent/runtime/worker.h"
#include "agent/slo/learn/learner.h"
#include "agent/slo/measure/objective.h"

/* What all trainers share. */
struct trainers {
	const char *directory;
	struct worker *learner, *writer;
};

struct trainer {
	const struct trainers *trainers;
	char *path, *definition;
	struct training_job *running;
	bool unsaved;
	double saved_at;
	struct slo_learner learner;
};

/* Saved models that cannot be used are set aside, with a warning. Any thread may call this. */
struct trainer *trainer__open(const struct trainers *trainers, const struct objective *objective);

/* Queues a last save. */
void trainer__close(struct trainer *trainer);

/* Whether what it has learned holds for this objective. */
bool trainer__suits(const struct trainer *trainer, const struct objective *objective);

void trainer__observe(struct trainer *trainer, const struct metrics *metrics, enum slo_state state,
		      struct assessment *assessment);
void trainer__amend(struct trainer *trainer, const struct metrics *metrics, enum slo_state was,
		    enum slo_state state, struct assessment *assessment);
