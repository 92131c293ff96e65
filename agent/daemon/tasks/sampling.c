#include "agent/daemon/tasks/sampling.h"

#include <event2/event.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/daemon/log.h"
#include "agent/daemon/process/thread.h"
#include "model/base/error.h"
#include "model/base/text.h"

#define PARCELS_MAX 256
/* After a backlog, parcels beyond these few are freed. */
#define PARCELS_KEPT (DEFERRED_MAX + 2)
#define FALLBACK_NICE (-15)

/* An observation on its way to the loop, with copies of all that it points to. */
struct parcel {
	struct parcel *next;
	struct judge *retired; /* for the loop to free */
	char failures[COLLECTOR_COUNT][256];
	struct observation observation;
};

/* The threads share no lock: each side pushes onto a list that the other takes whole. */
struct sampling {
	struct monitor *monitor;
	observer observe;
	void *context;
	pthread_t thread;
	bool running;
	int to_loop, to_thread; /* doorbells */
	struct event *rung;

	_Atomic(struct parcel *) full, empty;
	atomic_int parcel_count;
	atomic_int waiting, patience; /* the loop is woken when as many wait as it asked for */
	_Atomic(struct judge *) next_judge;
	_Atomic double next_interval; /* 0 for no change */
	atomic_bool stopping;

	struct parcel *spare; /* these two are the thread's */
	uint64_t dropped;
	struct parcel *latest; /* the loop's */
};

static void push(_Atomic(struct parcel *) *list, struct parcel *parcel)
{
	parcel->next = atomic_load(list);
	while (!atomic_compare_exchange_weak(list, &parcel->next, parcel))
		;
}

static void free_parcels(struct parcel *parcel)
{
	for (struct parcel *next; parcel; parcel = next) {
		next = parcel->next;
		sample__release(&parcel->observation.sample);
		judge__close(parcel->retired);
		free(parcel);
	}
}

static struct parcel *get_parcel(struct sampling *sampling)
{
	struct parcel *parcel = sampling->spare ?: atomic_exchange(&sampling->empty, NULL);

	if (parcel) {
		sampling->spare = parcel->next;
		return parcel;
	}
	parcel = sampling->parcel_count < PARCELS_MAX ? malloc(sizeof(*parcel)) : NULL;
	if (!parcel)
		return NULL;
	/* Most of it is room for findings, which need not become resident. */
	parcel->retired = NULL;
	parcel->observation.sample = (struct sample){ 0 };
	sampling->parcel_count++;
	return parcel;
}

static int fill(struct parcel *parcel, const struct observation *from)
{
	struct observation *to = &parcel->observation;
	int err = sample__copy(&to->sample, &from->sample);

	for (int id = 0; !err && id < COLLECTOR_COUNT; id++) {
		if (!from->sample.failures[id])
			continue;
		text_copy(parcel->failures[id], sizeof(parcel->failures[id]),
			  from->sample.failures[id]);
		to->sample.failures[id] = parcel->failures[id];
	}
	verdict__copy(&to->verdict, &from->verdict);
	to->tick_us = from->tick_us;
	to->missed = from->missed;
	return err;
}

static void take_sample(struct sampling *sampling)
{
	struct parcel *parcel = get_parcel(sampling);
	const struct observation *observation;

	if (parcel && !parcel->retired && atomic_load(&sampling->next_judge))
		parcel->retired = monitor__swap_judge(sampling->monitor,
						      atomic_exchange(&sampling->next_judge, NULL));
	observation = monitor__next(sampling->monitor);
	if (observation && parcel && !fill(parcel, observation)) {
		parcel->observation.missed += sampling->dropped;
		parcel->observation.sample.gap |= sampling->dropped > 0;
		sampling->dropped = 0;
		push(&sampling->full, parcel);
		if (++sampling->waiting >= sampling->patience ||
		    observation->verdict.finding_count || observation->sample.gap)
			doorbell_ring(sampling->to_loop);
		return;
	}
	sampling->dropped += observation ? 1 + observation->missed : 0;
	if (parcel) {
		parcel->next = sampling->spare;
		sampling->spare = parcel;
	}
}

static void *sample_until_stopped(void *context)
{
	struct sampling *sampling = context;
	struct pollfd waits[] = { { sampling->to_thread, POLLIN, 0 },
				  { monitor__fd(sampling->monitor), POLLIN, 0 } };

	/* This serves if the real-time class is refused. */
	setpriority(PRIO_PROCESS, gettid(), FALLBACK_NICE);
	doorbell_ring(sampling->to_loop);
	while (!sampling->stopping) {
		double interval;

		if (poll(waits, 2, -1) <= 0)
			continue;
		if (!waits[0].revents) {
			take_sample(sampling);
			continue;
		}
		doorbell_silence(sampling->to_thread);
		interval = atomic_exchange(&sampling->next_interval, 0);
		if (interval > 0)
			monitor__set_interval(sampling->monitor, interval);
	}
	return NULL;
}

static void recycle(struct sampling *sampling, struct parcel *parcel)
{
	if (sampling->parcel_count <= PARCELS_KEPT) {
		push(&sampling->empty, parcel);
		return;
	}
	parcel->next = NULL;
	free_parcels(parcel);
	sampling->parcel_count--;
}

void sampling__deliver(struct sampling *sampling)
{
	struct parcel *oldest = NULL, *parcel, *next;

	sampling->waiting = 0;
	for (parcel = atomic_exchange(&sampling->full, NULL); parcel; parcel = next) {
		next = parcel->next;
		parcel->next = oldest;
		oldest = parcel;
	}
	for (parcel = oldest; parcel; parcel = next) {
		next = parcel->next;
		judge__close(parcel->retired);
		parcel->retired = NULL;
		sampling->observe(sampling->context, &parcel->observation);
		if (sampling->latest)
			recycle(sampling, sampling->latest);
		sampling->latest = parcel;
	}
}

static void answer_doorbell(int fd, short what, void *sampling)
{
	(void)what;
	doorbell_silence(fd);
	sampling__deliver(sampling);
}

void sampling__defer(struct sampling *sampling, int samples)
{
	sampling->patience = samples < DEFERRED_MAX ? samples : DEFERRED_MAX;
	if (sampling->waiting && sampling->waiting >= sampling->patience)
		doorbell_ring(sampling->to_loop);
}

static int start(struct sampling *sampling, struct event_base *events)
{
	int err;

	sampling->to_loop = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sampling->to_thread = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (sampling->to_loop < 0 || sampling->to_thread < 0)
		return error_from_errno("cannot start sampling");
	sampling->rung = event_new(events, sampling->to_loop, EV_READ | EV_PERSIST, answer_doorbell,
				   sampling);
	if (!sampling->rung || event_add(sampling->rung, NULL))
		return error_no_memory();
	err = thread_start(&sampling->thread, "sampler", sample_until_stopped, sampling);
	if (err)
		return err;
	sampling->running = true;
	/* It must have raised its priority before our caller drops the right to. */
	poll(&(struct pollfd){ sampling->to_loop, POLLIN, 0 }, 1, 5000);
	if (pthread_setschedparam(sampling->thread, SCHED_FIFO, &(struct sched_param){ 1 }))
		log_warning("the sampler was refused real-time priority, so a crowded CPU may "
			    "delay it");
	return 0;
}

struct sampling *sampling__start(struct event_base *events, struct monitor *monitor,
				 observer observe, void *context)
{
	struct sampling *sampling = calloc(1, sizeof(*sampling));

	if (!sampling) {
		error_no_memory();
		return NULL;
	}
	sampling->monitor = monitor;
	sampling->observe = observe;
	sampling->context = context;
	if (!start(sampling, events))
		return sampling;
	sampling__free(sampling);
	return NULL;
}

static void stop_thread(struct sampling *sampling)
{
	if (!sampling->running)
		return;
	sampling->stopping = true;
	doorbell_ring(sampling->to_thread);
	pthread_join(sampling->thread, NULL);
	sampling->running = false;
}

void sampling__halt(struct sampling *sampling)
{
	stop_thread(sampling);
	sampling__deliver(sampling);
}

void sampling__free(struct sampling *sampling)
{
	if (!sampling)
		return;
	stop_thread(sampling);
	if (sampling->latest)
		push(&sampling->empty, sampling->latest);
	free_parcels(sampling->empty);
	free_parcels(sampling->full);
	free_parcels(sampling->spare);
	judge__close(sampling->next_judge);
	if (sampling->rung)
		event_free(sampling->rung);
	close(sampling->to_loop);
	close(sampling->to_thread);
	free(sampling);
}

void sampling__change(struct sampling *sampling, double interval, struct judge *judge)
{
	judge__close(atomic_exchange(&sampling->next_judge, judge));
	if (interval > 0) {
		sampling->next_interval = interval;
		doorbell_ring(sampling->to_thread);
	}
}
