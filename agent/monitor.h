/* The live pipeline: drain the collectors on a steady clock and judge each sample. */
#pragma once

#include "agent/collect/sampler.h"
#include "agent/verdict/judge.h"

#define INTERVAL_DEFAULT 1.0
#define INTERVAL_SHORTEST 0.01
#define INTERVAL_LONGEST 3600.0

struct monitor;

struct monitor_options {
	double interval;	/* seconds */
	const char *model_path; /* NULL for the built-in models */
	bool always_attribute;	/* else owners are charged only while a fault is likely */
	bool debug;
};

/* One tick. It belongs to the monitor, and is good until the next one. */
struct observation {
	struct sample sample;
	struct verdict verdict;
	double tick_us;	 /* from the start of the drain to the finished verdict */
	uint64_t missed; /* ticks skipped before this one because we could not run */
};

/* An error that gives the limits if `seconds` is no allowed interval. */
int interval_check(double seconds);

struct monitor *monitor__open(const struct monitor_options *options);
void monitor__close(struct monitor *monitor);

/* A timer that is readable when the next tick is due, for callers with a poll loop. */
int monitor__fd(const struct monitor *monitor);

/* Wait for the next tick and take it. NULL, with errno EINTR, if a signal handler ran first. */
const struct observation *monitor__next(struct monitor *monitor);

/* These two are for the thread that calls monitor__next(). The old judge is returned. */
int monitor__set_interval(struct monitor *monitor, double seconds);
struct judge *monitor__swap_judge(struct monitor *monitor, struct judge *judge);

const struct judge *monitor__judge(const struct monitor *monitor);
const struct sampler *monitor__sampler(const struct monitor *monitor);

/* {"time", "state", "faults", "not_assessed", "stall", "features", "tick_us"} */
json_t *observation__to_json(const struct observation *observation);
