/* Puts a fault that holds into the operator's words: a severity, a summary and a next step. */
#pragma once

#include <stdio.h>

#include "agent/verdict/verdict.h"

/* The finding already has its place, evidence, culprits and victims. A replayed one has no places.
 */
struct scene {
	const struct sample *sample;
	int place; /* or NO_PLACE */
	int lead;  /* the measured feature that counts most towards the fault */
};

/* A feature at the scene's place if it was noted there, else the host's. */
float scene__value(const struct scene *scene, enum feature feature);

/* The name of the scene's place, or `otherwise`. */
const char *scene__name(const struct scene *scene, const char *otherwise);

/* The first culprit's or victim's process name, or `otherwise`. */
const char *finding__culprit(const struct finding *finding, const char *otherwise);
const char *finding__victim(const struct finding *finding, const char *otherwise);

enum severity severity_of(double stall, double medium_from, double high_from);

#define SUMMARISE(finding, ...) \
	snprintf((finding)->summary, sizeof((finding)->summary), __VA_ARGS__)
#define ADVISE(finding, ...) snprintf((finding)->advice, sizeof((finding)->advice), __VA_ARGS__)

typedef void describe_fn(const struct scene *scene, struct finding *finding);

describe_fn describe_cpu_load, describe_runqueue, describe_cpu_throttle;
describe_fn describe_page_in, describe_page_out, describe_cache_read, describe_cache_write,
	describe_cache_thrash;
describe_fn describe_disk_read, describe_disk_write, describe_io_throttle, describe_disk_full;
describe_fn describe_net_in, describe_net_out, describe_net_loss;
describe_fn describe_by_evidence;

typedef int locate_fn(const struct sample *sample, int place);

locate_fn locate_runqueue, locate_disk_read, locate_disk_write, locate_disk_full;
