/* Keeps a student learning and saved, on workers, so that the event loop only scores. */
#pragma once

#include "agent/daemon/worker.h"
#include "agent/slo/learn/student.h"
#include "agent/slo/measure/objective.h"

/* What all tutors share. */
struct school {
	const char *directory;
	struct worker *learner, *writer;
};

struct tutor {
	const struct school *school;
	char *path, *definition;
	struct lesson_job *studying;
	bool unsaved;
	double saved_at;
	struct student student;
};

/* Saved models that cannot be used are set aside, with a warning. */
struct tutor *tutor__open(const struct school *school, const struct objective *objective);

/* Queues a last save. */
void tutor__close(struct tutor *tutor);

/* Whether what it has learned holds for this objective. */
bool tutor__suits(const struct tutor *tutor, const struct objective *objective);

void tutor__observe(struct tutor *tutor, const struct metrics *metrics, enum slo_state state,
		    struct assessment *assessment);
