#include "agent/slo/trainer.h"

#include <stdlib.h>
#include <string.h>

#include "agent/runtime/log.h"
#include "agent/slo/learn/saved.h"
#include "util/duration.h"
#include "util/error.h"

#define SAVE_EVERY_SECONDS 900

struct training_job {
	struct job job;
	struct trainer *trainer; /* NULL once it has closed */
	struct training *training;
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

static void save(struct trainer *trainer)
{
	size_t size = strlen(trainer->path) + 1;
	struct save_job *saving = malloc(sizeof(*saving) + size);

	if (!saving)
		return;
	saving->job = (struct job){ .run = write_snapshot, .finish = free_save_job };
	saving->snapshot = snapshot__take(&trainer->learner, trainer->definition);
	memcpy(saving->path, trainer->path, size);
	if (!saving->snapshot || worker__submit(trainer->trainers->writer, &saving->job)) {
		free_save_job(&saving->job);
		return;
	}
	trainer->unsaved = false;
	trainer->saved_at = clock_seconds(CLOCK_MONOTONIC);
}

static void run_training(struct job *job)
{
	training__run(((struct training_job *)job)->training);
}

static void conclude_training(struct job *job)
{
	struct training_job *running = (struct training_job *)job;
	struct trainer *trainer = running->trainer;

	if (trainer) {
		size_t induced = trainer->learner.ensemble.induced;

		trainer->running = NULL;
		slo_learner__learn(&trainer->learner, running->training);
		trainer->unsaved = true;
		if (trainer->learner.ensemble.induced != induced)
			trainer->saved_at = -INFINITY;
	} else {
		training__free(running->training);
	}
	free(running);
}

static void start_training(struct trainer *trainer)
{
	struct training *training = slo_learner__next_training(&trainer->learner);
	struct training_job *running = training ? malloc(sizeof(*running)) : NULL;

	if (running) {
		*running = (struct training_job){
			{ .run = run_training, .finish = conclude_training }, trainer, training
		};
		if (!worker__submit(trainer->trainers->learner, &running->job)) {
			trainer->running = running;
			return;
		}
	}
	training__free(training);
	free(running);
}

static void follow_up(struct trainer *trainer, enum slo_state state)
{
	/* Good intervals soon come again, so a healthy listener costs no writes. */
	trainer->unsaved |= trainer->learner.frugal ? state == SLO_VIOLATING : state != SLO_UNKNOWN;
	if (!trainer->running)
		start_training(trainer);
	/* Snapshots must not pile up behind a frozen disk. */
	if (trainer->unsaved && !worker__backlog(trainer->trainers->writer) &&
	    clock_seconds(CLOCK_MONOTONIC) - trainer->saved_at >= SAVE_EVERY_SECONDS)
		save(trainer);
}

void trainer__observe(struct trainer *trainer, const struct metrics *metrics, enum slo_state state,
		      struct assessment *assessment)
{
	slo_learner__observe(&trainer->learner, metrics, state, assessment);
	follow_up(trainer, state);
}

void trainer__amend(struct trainer *trainer, const struct metrics *metrics, enum slo_state was,
		    enum slo_state state, struct assessment *assessment)
{
	slo_learner__amend(&trainer->learner, metrics, was, state, assessment);
	follow_up(trainer, state);
}

static void load(struct trainer *trainer)
{
	int err = slo_learner__load(&trainer->learner, trainer->path, trainer->definition);
	char aside[PATH_MAX + 32];

	if (!err || err == -ENOENT)
		return;
	snprintf(aside, sizeof(aside), "%s.aside-%lld", trainer->path, (long long)time(NULL));
	log_warning("%s; learning anew, and %s", error_message(),
		    rename(trainer->path, aside) ? "it could not be set aside"
						 : "setting it aside");
}

struct trainer *trainer__open(const struct trainers *trainers, const struct objective *objective)
{
	struct trainer *trainer = calloc(1, sizeof(*trainer));

	if (!trainer)
		return NULL;
	trainer->trainers = trainers;
	trainer->saved_at = clock_seconds(CLOCK_MONOTONIC);
	trainer->definition = objective__definition(objective);
	if (!trainer->definition ||
	    asprintf(&trainer->path, "%s/slo-%s.jsonl", trainers->directory, objective->name) < 0) {
		free(trainer->definition);
		free(trainer);
		return NULL;
	}
	if (objective->kind == FEED_SOCKETS)
		slo_learner__make_frugal(&trainer->learner);
	load(trainer);
	return trainer;
}

void trainer__close(struct trainer *trainer)
{
	if (!trainer)
		return;
	if (trainer->running)
		trainer->running->trainer = NULL;
	if (trainer->unsaved)
		save(trainer);
	slo_learner__release(&trainer->learner);
	free(trainer->definition);
	free(trainer->path);
	free(trainer);
}

bool trainer__suits(const struct trainer *trainer, const struct objective *objective)
{
	char *definition = objective__definition(objective);
	bool same = definition && !strcmp(definition, trainer->definition);

	free(definition);
	return same;
}
