#include "agent/monitor.h"

#include <math.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "model/base/duration.h"
#include "model/base/error.h"

/* Owners are charged from the first hint of a fault, and for some samples after the last. */
#define LIKELY_PROBABILITY 0.2F
#define ARMED_SAMPLES 10
/* A tick this much later than it was due means that we, or the whole machine, stood still. */
#define PAUSE_SECONDS 2.0

struct monitor {
	struct sampler *sampler;
	struct judge *judge;
	int timer;
	double interval;
	bool always_attribute;
	int armed_for[COLLECTOR_COUNT];
	struct observation observation;
};

int interval_check(double seconds)
{
	if (seconds >= INTERVAL_SHORTEST && seconds <= INTERVAL_LONGEST)
		return 0;
	return error_set(ERANGE, "the interval must be from 10ms to 1h");
}

int monitor__set_interval(struct monitor *monitor, double seconds)
{
	struct timespec period = { seconds, fmod(seconds, 1) * 1e9 };
	int err = interval_check(seconds);

	if (err)
		return err;
	if (timerfd_settime(monitor->timer, 0, &(struct itimerspec){ period, period }, NULL))
		return error_from_errno("cannot start the timer");
	monitor->interval = seconds;
	return 0;
}

static int start(struct monitor *monitor, const struct monitor_options *options)
{
	int err = interval_check(options->interval);

	monitor->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (err)
		return err;
	monitor->judge = judge__open(options->model_path);
	monitor->sampler = monitor->judge ? sampler__open(options->debug) : NULL;
	if (!monitor->sampler)
		return -errno;
	monitor->always_attribute = options->always_attribute;
	for (int id = 0; id < COLLECTOR_COUNT; id++)
		sampler__arm(monitor->sampler, id, options->always_attribute);
	return monitor__set_interval(monitor, options->interval);
}

struct monitor *monitor__open(const struct monitor_options *options)
{
	struct monitor *monitor = calloc(1, sizeof(*monitor));
	int err = monitor ? start(monitor, options) : error_no_memory();

	if (!err)
		return monitor;
	monitor__close(monitor);
	errno = -err;
	return NULL;
}

void monitor__close(struct monitor *monitor)
{
	if (!monitor)
		return;
	sampler__close(monitor->sampler);
	judge__close(monitor->judge);
	sample__release(&monitor->observation.sample);
	if (monitor->timer >= 0)
		close(monitor->timer);
	free(monitor);
}

int monitor__fd(const struct monitor *monitor)
{
	return monitor->timer;
}

static void arm_likely_collectors(struct monitor *monitor, const struct verdict *verdict)
{
	for (int fault = 0; fault < FAULT_COUNT; fault++) {
		enum collector_id needed = fault_infos[fault].collector;

		for (unsigned id = 0; id < COLLECTOR_COUNT; id++)
			if ((needed == id || needed == COLLECTOR_COUNT) &&
			    verdict->probabilities[fault] >= LIKELY_PROBABILITY)
				monitor->armed_for[id] = ARMED_SAMPLES;
	}
	for (int id = 0; id < COLLECTOR_COUNT; id++) {
		sampler__arm(monitor->sampler, id,
			     monitor->always_attribute || monitor->armed_for[id] > 0);
		monitor->armed_for[id] -= monitor->armed_for[id] > 0;
	}
}

const struct observation *monitor__next(struct monitor *monitor)
{
	struct observation *observation = &monitor->observation;
	uint64_t expirations;
	double started;

	if (read(monitor->timer, &expirations, sizeof(expirations)) != sizeof(expirations)) {
		error_from_errno("waiting for the next sample");
		return NULL;
	}
	started = clock_seconds(CLOCK_MONOTONIC);
	sampler__take(monitor->sampler, &observation->sample);
	observation->sample.gap |= observation->sample.elapsed > monitor->interval + PAUSE_SECONDS;
	judge__assess(monitor->judge, &observation->sample, &observation->verdict);
	arm_likely_collectors(monitor, &observation->verdict);
	observation->missed = expirations - 1;
	observation->tick_us = (clock_seconds(CLOCK_MONOTONIC) - started) * 1e6;
	/* After a late tick the next would follow at once, and measure next to nothing. */
	if (observation->missed)
		monitor__set_interval(monitor, monitor->interval);
	return observation;
}

struct judge *monitor__swap_judge(struct monitor *monitor, struct judge *judge)
{
	struct judge *old = monitor->judge;

	monitor->judge = judge;
	return old;
}

const struct judge *monitor__judge(const struct monitor *monitor)
{
	return monitor->judge;
}

const struct sampler *monitor__sampler(const struct monitor *monitor)
{
	return monitor->sampler;
}

json_t *observation__to_json(const struct observation *observation)
{
	json_t *object = json_pack("{so}", "time", json_time(observation->sample.time));

	json_object_update_new(object, verdict__to_json(&observation->verdict));
	json_object_set_new(object, "features", features_to_json(observation->sample.features));
	json_object_set_new(object, "tick_us", json_measure(round(observation->tick_us * 10) / 10));
	if (observation->sample.gap)
		json_object_set_new(object, "gap", json_true());
	return object;
}
