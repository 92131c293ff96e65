/* Service-level objectives in the agent. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "agent/daemon/log.h"
#include "agent/slo/tracker.h"
#include "model/base/error.h"

#define LEARNER_NICE 19
#define SAVE_SECONDS 3

struct objectives {
	size_t count;
	struct objective of[OBJECTIVES_MAX];
};

static struct {
	struct school school;
	struct objectives *waiting; /* until the start */
	size_t count;
	struct tracker *trackers[OBJECTIVES_MAX];
} slo;

static int add_objective(struct objectives *objectives, const struct config_section *section)
{
	for (size_t i = 0; i < objectives->count; i++) {
		if (!strcasecmp(objectives->of[i].name, section->name)) {
			error_set(EEXIST, "another objective is called '%s'", section->name);
			return config_section__blame(section, NULL);
		}
	}
	if (objectives->count == OBJECTIVES_MAX) {
		error_set(E2BIG, "there can be at most %d objectives", OBJECTIVES_MAX);
		return config_section__blame(section, NULL);
	}
	return objective__read(&objectives->of[objectives->count++], section);
}

static int prepare(const struct config_file *file, void **settings)
{
	struct objectives *objectives = calloc(1, sizeof(*objectives));
	int err = objectives ? 0 : error_no_memory();

	for (size_t i = 0; i < file->section_count && !err; i++)
		if (!strcmp(file->sections[i].kind, "slo"))
			err = add_objective(objectives, &file->sections[i]);
	if (err)
		free(objectives);
	else
		*settings = objectives;
	return err;
}

/* Take the tracker of that name out of service, if there is one. */
static struct tracker *withdraw(const char *name)
{
	for (size_t i = 0; i < slo.count; i++) {
		struct tracker *tracker = slo.trackers[i];

		if (tracker && !strcmp(tracker->objective.name, name)) {
			slo.trackers[i] = NULL;
			return tracker;
		}
	}
	return NULL;
}

/* An unchanged objective goes on undisturbed, and one with another source keeps its models. */
static struct tracker *track(struct agent *agent, const struct objective *objective)
{
	struct tracker *old = withdraw(objective->name);
	struct tutor *tutor = NULL;

	if (old && objective__equal(&old->objective, objective))
		return old;
	if (old && tutor__suits(old->tutor, objective)) {
		tutor = old->tutor;
		old->tutor = NULL;
	}
	if (old) {
		tracker__close(old);
		worker__drain(slo.school.writer, SAVE_SECONDS);
	}
	if (objective->interval < agent__interval(agent))
		log_warning("slo %s: its intervals will last as long as a sample, %gs",
			    objective->name, agent__interval(agent));
	return tracker__open(agent__events(agent), objective,
			     tutor ? tutor : tutor__open(&slo.school, objective));
}

static void put_in_force(struct agent *agent, const struct objectives *objectives)
{
	struct tracker *trackers[OBJECTIVES_MAX] = { 0 };
	size_t count = 0;

	for (size_t i = 0; objectives && i < objectives->count; i++) {
		trackers[count] = track(agent, &objectives->of[i]);
		if (trackers[count])
			count++;
		else
			log_warning("slo %s is not followed: out of memory",
				    objectives->of[i].name);
	}
	while (slo.count)
		tracker__close(slo.trackers[--slo.count]);
	memcpy(slo.trackers, trackers, sizeof(trackers));
	slo.count = count;
}

static void apply(struct agent *agent, void *settings)
{
	struct objectives *objectives = settings;

	if (slo.school.directory) {
		put_in_force(agent, objectives);
		free(objectives);
		return;
	}
	slo.waiting = objectives;
}

static int start(struct agent *agent)
{
	slo.school = (struct school){
		.directory = agent__state_directory(agent),
		.learner = worker__new(agent__events(agent), "slo-learner", LEARNER_NICE),
		.writer = worker__new(agent__events(agent), "slo-writer", 0),
	};
	if (!slo.school.learner || !slo.school.writer)
		return -ENOMEM;
	put_in_force(agent, slo.waiting);
	free(slo.waiting);
	slo.waiting = NULL;
	return 0;
}

static void stop(struct agent *agent)
{
	put_in_force(agent, NULL);
	if (slo.school.writer)
		worker__drain(slo.school.writer, SAVE_SECONDS);
	if (slo.school.learner)
		worker__drain(slo.school.learner, 1);
	worker__free(slo.school.writer);
	worker__free(slo.school.learner);
	free(slo.waiting);
}

static void observe(struct agent *agent, const struct observation *observation)
{
	for (size_t i = 0; i < slo.count; i++)
		tracker__observe(slo.trackers[i], agent, observation);
}

static void describe_incident(struct agent *agent, json_t *incident)
{
	bool closing = json_is_number(json_object_get(incident, "end"));
	json_t *episodes = json_array();

	(void)agent;
	for (size_t i = 0; i < slo.count; i++)
		json_array_append_new(episodes, tracker__episode(slo.trackers[i], closing));
	json_object_set_new(incident, "slo", episodes);
}

static void write_metrics(struct agent *agent, struct exposition *out)
{
	(void)agent;
	trackers_expose(slo.trackers, slo.count, out);
}

static json_t *answer_show(struct agent *agent, const json_t *parameters)
{
	json_t *list = json_array();

	(void)agent, (void)parameters;
	for (size_t i = 0; i < slo.count; i++)
		json_array_append_new(list, tracker__to_json(slo.trackers[i]));
	return list;
}

const struct extension slo_extension = {
	.section = "slo",
	.prepare = prepare,
	.discard = free,
	.apply = apply,
	.start = start,
	.stop = stop,
	.observe = observe,
	.describe_incident = describe_incident,
	.write_metrics = write_metrics,
	.routes = (const struct route[]){ { "/slo", answer_show }, { 0 } },
};
