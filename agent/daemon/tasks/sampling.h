/* The thread that takes the samples. It waits for nothing but its timer. */
#pragma once

#include "agent/core/monitor.h"

#define DEFERRED_MAX 4

struct event_base;
struct sampling;

typedef void (*observer)(void *context, struct record *record);

/*
 * `observe` gets each record on the loop, where it stays good until the next. Those that find
 * the loop too far behind are dropped, and counted in the next one's `missed`.
 */
struct sampling *sampling__start(struct event_base *events, struct monitor *monitor,
				 observer observe, void *context);

/*
 * Waking the loop costs more than what it then does with a calm sample. So let this many gather
 * before it is woken, unless one has a fault or a gap; and hand them over before answering anyone.
 */
void sampling__defer(struct sampling *sampling, int samples);
void sampling__deliver(struct sampling *sampling);

/* Stop the thread, and hand over what it had taken. */
void sampling__halt(struct sampling *sampling);
void sampling__free(struct sampling *sampling);

/* An interval of 0 is no change. Takes the classifier over; the loop may use it until the next
 * call. */
void sampling__change(struct sampling *sampling, double interval, struct classifier *classifier);
