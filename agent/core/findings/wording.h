/* Puts a fault that holds into the operator's words: a severity, a summary and a next step. */
#pragma once

#include <stdio.h>

#include "agent/core/findings/verdict.h"
#include "util/text.h"

/* Where a fault is, in one sample. A replayed sample has no places. */
struct location {
	const struct sample *sample;
	int place; /* or NO_PLACE */
};

/* A feature at the location's place if it was noted there, else the host's. */
float location__value(const struct location *location, enum feature feature);

/* The name of the location's place, or `otherwise`. */
const char *location__name(const struct location *location, const char *otherwise);

/* The sample's tally of that name at the location's place, or NULL. */
const struct tally *location__tally(const struct location *location, const char *name);

/* The first culprit's or victim's process name, or `otherwise`. */
const char *finding__culprit(const struct finding *finding, const char *otherwise);
const char *finding__victim(const struct finding *finding, const char *otherwise);

/* The system unit whose own cgroup this is, as `systemctl` takes it; or NULL. */
const char *cgroup_unit(const char *path);

enum severity severity_of(double stall, double medium_from, double high_from);

/* Of a limit that holds its cgroup back for this share of the time. */
enum severity finding__severity_of_throttle(const struct finding *finding, float share);

#define SUMMARISE(finding, ...) \
	snprintf((finding)->summary, sizeof((finding)->summary), __VA_ARGS__)
/* A name in a command goes through SHELL_WORD(), since root will paste it. */
#define ADVISE(finding, ...) snprintf((finding)->advice, sizeof((finding)->advice), __VA_ARGS__)
