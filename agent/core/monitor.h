/* The live pipeline: drain the collectors on a steady clock and judge each sample. */
#pragma once

#include "agent/core/classifier/classifier.h"
#include "agent/core/collect/sampler.h"
#include "agent/core/record.h"
#include "agent/core/stacks/stacks.h"

struct monitor;

struct monitor_options {
	double interval;	/* seconds */
	const char *model_path; /* NULL for the built-in models */
	bool always_attribute;	/* else owners are charged only while a fault is likely */
	bool debug;
	struct stacks_options stacks;
};

/* An error that gives the limits if `seconds` is no allowed interval. */
int interval_check(double seconds);

struct monitor *monitor__open(const struct monitor_options *options);
void monitor__close(struct monitor *monitor);

/* A timer that is readable when the next tick is due, for callers with a poll loop. */
int monitor__fd(const struct monitor *monitor);

/*
 * Wait for the next tick and take it; the record is good until the one after. NULL, with errno
 * EINTR, if a signal handler ran first.
 */
struct record *monitor__next(struct monitor *monitor);

/* These two are for the thread that calls monitor__next(). The old classifier is returned. */
int monitor__set_interval(struct monitor *monitor, double seconds);
struct classifier *monitor__swap_classifier(struct monitor *monitor, struct classifier *classifier);

/* Where any thread may ask that samples list all threads of some processes. */
struct thread_selection *monitor__selection(struct monitor *monitor);

const struct classifier *monitor__classifier(const struct monitor *monitor);
const struct sampler *monitor__sampler(const struct monitor *monitor);
struct stacks *monitor__stacks(const struct monitor *monitor);
