#include "agent/slo/tutor.h"

#include <stdlib.h>
#include <string.h>

#include "agent/daemon/log.h"
#include "agent/slo/learn/saved.h"
#include "model/base/duration.h"
#include "model/base/error.h"

#define SAVE_EVERY_SECONDS 900

struct lesson_job {
	struct job job;
	struct tutor *tutor; /* NULL once it has closed */
	struct lesson *lesson;
};

struct save_job {
	struct job job;
	struct snapshot *snapshot;
	char path[];
};

static void write_snapshot(struct job *job)
{
	struct save_job *saving = (struct save_job *)job;

	if (snapshot__write(saving->snapshot, saving->path))
		log_warning("service-level models were not saved: %s", error_message());
}

static void free_save_job(struct job *job)
{
	snapshot__free(((struct save_job *)job)->snapshot);
	free(job);
}

static void save(struct tutor *tutor)
{
	size_t size = strlen(tutor->path) + 1;
	struct save_job *saving = malloc(sizeof(*saving) + size);

	if (!saving)
		return;
	saving->job = (struct job){ .run = write_snapshot, .finish = free_save_job };
	saving->snapshot = snapshot__take(&tutor->student, tutor->definition);
	memcpy(saving->path, tutor->path, size);
	if (!saving->snapshot || worker__submit(tutor->school->writer, &saving->job)) {
		free_save_job(&saving->job);
		return;
	}
	tutor->unsaved = false;
	tutor->saved_at = clock_seconds(CLOCK_MONOTONIC);
}

static void study(struct job *job)
{
	lesson__study(((struct lesson_job *)job)->lesson);
}

static void conclude_lesson(struct job *job)
{
	struct lesson_job *studying = (struct lesson_job *)job;
	struct tutor *tutor = studying->tutor;

	if (tutor) {
		size_t induced = tutor->student.ensemble.induced;

		tutor->studying = NULL;
		student__learn(&tutor->student, studying->lesson);
		tutor->unsaved = true;
		if (tutor->student.ensemble.induced != induced)
			tutor->saved_at = -INFINITY;
	} else {
		lesson__free(studying->lesson);
	}
	free(studying);
}

static void start_lesson(struct tutor *tutor)
{
	struct lesson *lesson = student__next_lesson(&tutor->student);
	struct lesson_job *studying = lesson ? malloc(sizeof(*studying)) : NULL;

	if (studying) {
		*studying = (struct lesson_job){ { .run = study, .finish = conclude_lesson },
						 tutor,
						 lesson };
		if (!worker__submit(tutor->school->learner, &studying->job)) {
			tutor->studying = studying;
			return;
		}
	}
	lesson__free(lesson);
	free(studying);
}

void tutor__observe(struct tutor *tutor, const struct metrics *metrics, enum slo_state state,
		    struct assessment *assessment)
{
	student__observe(&tutor->student, metrics, state, assessment);
	tutor->unsaved |= state != SLO_UNKNOWN;
	if (!tutor->studying)
		start_lesson(tutor);
	/* Snapshots must not pile up behind a frozen disk. */
	if (tutor->unsaved && !worker__backlog(tutor->school->writer) &&
	    clock_seconds(CLOCK_MONOTONIC) - tutor->saved_at >= SAVE_EVERY_SECONDS)
		save(tutor);
}

static void load(struct tutor *tutor)
{
	int err = student__load(&tutor->student, tutor->path, tutor->definition);
	char aside[PATH_MAX + 32];

	if (!err || err == -ENOENT)
		return;
	snprintf(aside, sizeof(aside), "%s.aside-%lld", tutor->path, (long long)time(NULL));
	log_warning("%s; learning anew, and %s", error_message(),
		    rename(tutor->path, aside) ? "it could not be set aside" : "setting it aside");
}

struct tutor *tutor__open(const struct school *school, const struct objective *objective)
{
	struct tutor *tutor = calloc(1, sizeof(*tutor));

	if (!tutor)
		return NULL;
	tutor->school = school;
	tutor->saved_at = clock_seconds(CLOCK_MONOTONIC);
	tutor->definition = objective__definition(objective);
	if (!tutor->definition ||
	    asprintf(&tutor->path, "%s/slo-%s.jsonl", school->directory, objective->name) < 0) {
		free(tutor->definition);
		free(tutor);
		return NULL;
	}
	load(tutor);
	return tutor;
}

void tutor__close(struct tutor *tutor)
{
	if (!tutor)
		return;
	if (tutor->studying)
		tutor->studying->tutor = NULL;
	if (tutor->unsaved)
		save(tutor);
	student__release(&tutor->student);
	free(tutor->definition);
	free(tutor->path);
	free(tutor);
}

bool tutor__suits(const struct tutor *tutor, const struct objective *objective)
{
	char *definition = objective__definition(objective);
	bool same = definition && !strcmp(definition, tutor->definition);

	free(definition);
	return same;
}
