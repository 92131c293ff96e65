/* One cause at one place, with its effects and the objectives that were missed meanwhile. */
#pragma once

#include "agent/core/incidents/course.h"

struct incident {
	struct incident *next; /* an older one */
	long id;	       /* 0 until it is announced */
	double start, last;
	double alive_at, patience; /* it closes once nothing has belonged to it for that long */
	size_t samples;
	uint64_t last_sample;
	enum severity severity;
	bool has_news;
	json_t *stall; /* what the TAN said when it was surest */
	float stall_probability;
	json_t *objectives;
	json_t *folded;		/* the stacks of its parties, or NULL */
	struct course *courses; /* the cause is the first; an objective alone has none */
	size_t course_count;
};

struct incident *incident__new(double start);
void incident__free(struct incident *incident);

/* Its course of that fault, or NULL. */
struct course *incident__course(const struct incident *incident, const struct finding *finding);

/* In these, `number` counts the samples. A finding that `leads` becomes the cause. */
void incident__add_finding(struct incident *incident, const struct finding *finding, bool belongs,
			   bool leads, const struct sample *sample, uint64_t number);
void incident__add_violation(struct incident *incident, json_t *violation,
			     const struct sample *sample, uint64_t number);
void incident__add_stall(struct incident *incident, const struct verdict *verdict, bool explains);
void incident__add_stacks(struct incident *incident, const struct record *record);
void incident__drop_course(struct incident *incident, struct course *course);

/* Where the objective of a violation is in `objectives`; their count if it is not. */
size_t incident__find_objective(const struct incident *incident, const json_t *violation);

json_t *incident__to_json(const struct incident *incident, bool open);
