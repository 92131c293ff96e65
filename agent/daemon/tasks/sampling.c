#include "agent/daemon/tasks/sampling.h"

#include <event2/event.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/runtime/log.h"
#include "util/error.h"
#include "util/text.h"
#include "util/thread.h"

#define MESSAGES_MAX 256
/* After a backlog, messages beyond these few are freed. */
#define MESSAGES_KEPT (DEFERRED_MAX + 2)
#define FALLBACK_NICE (-15)

/* A record on its way to the loop. */
struct message {
	struct message *next;
	struct classifier *retired; /* for the loop to free */
	struct record record;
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

	_Atomic(struct message *) full, empty;
	atomic_int message_count;
	atomic_int waiting, patience; /* the loop is woken when as many wait as it asked for */
	_Atomic(struct classifier *) next_classifier;
	_Atomic double next_interval; /* 0 for no change */
	atomic_bool stopping;

	struct message *spare; /* these two are the thread's */
	uint64_t dropped;
	struct message *latest; /* the loop's */
};

static void push(_Atomic(struct message *) *list, struct message *message)
{
	message->next = atomic_load(list);
	while (!atomic_compare_exchange_weak(list, &message->next, message))
		;
}

static void free_messages(struct message *message)
{
	for (struct message *next; message; message = next) {
		next = message->next;
		record__release(&message->record);
		classifier__close(message->retired);
		free(message);
	}
}

static struct message *get_message(struct sampling *sampling)
{
	struct message *message = sampling->spare ?: atomic_exchange(&sampling->empty, NULL);

	if (message) {
		sampling->spare = message->next;
		return message;
	}
	message = sampling->message_count < MESSAGES_MAX ? malloc(sizeof(*message)) : NULL;
	if (!message)
		return NULL;
	/* Most of it is room for findings, which need not become resident. */
	memset(message, 0, offsetof(struct message, record.verdict));
	sampling->message_count++;
	return message;
}

static void take_sample(struct sampling *sampling)
{
	struct message *message = get_message(sampling);
	const struct record *record;

	if (message && !message->retired && atomic_load(&sampling->next_classifier))
		message->retired = monitor__swap_classifier(
			sampling->monitor, atomic_exchange(&sampling->next_classifier, NULL));
	record = monitor__next(sampling->monitor);
	if (record && message && !record__copy(&message->record, record)) {
		message->record.missed += sampling->dropped;
		message->record.sample.gap |= sampling->dropped > 0;
		sampling->dropped = 0;
		push(&sampling->full, message);
		if (++sampling->waiting >= sampling->patience || record->verdict.finding_count ||
		    record->sample.gap)
			doorbell_ring(sampling->to_loop);
		return;
	}
	sampling->dropped += record ? 1 + record->missed : 0;
	if (message) {
		message->next = sampling->spare;
		sampling->spare = message;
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

static void recycle(struct sampling *sampling, struct message *message)
{
	if (sampling->message_count <= MESSAGES_KEPT) {
		push(&sampling->empty, message);
		return;
	}
	message->next = NULL;
	free_messages(message);
	sampling->message_count--;
}

void sampling__deliver(struct sampling *sampling)
{
	struct message *oldest = NULL, *message, *next;

	sampling->waiting = 0;
	for (message = atomic_exchange(&sampling->full, NULL); message; message = next) {
		next = message->next;
		message->next = oldest;
		oldest = message;
	}
	for (message = oldest; message; message = next) {
		next = message->next;
		classifier__close(message->retired);
		message->retired = NULL;
		sampling->observe(sampling->context, &message->record);
		if (sampling->latest)
			recycle(sampling, sampling->latest);
		sampling->latest = message;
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
	free_messages(sampling->empty);
	free_messages(sampling->full);
	free_messages(sampling->spare);
	classifier__close(sampling->next_classifier);
	if (sampling->rung)
		event_free(sampling->rung);
	close(sampling->to_loop);
	close(sampling->to_thread);
	free(sampling);
}

void sampling__change(struct sampling *sampling, double interval, struct classifier *classifier)
{
	classifier__close(atomic_exchange(&sampling->next_classifier, classifier));
	if (interval > 0) {
		sampling->next_interval = interval;
		doorbell_ring(sampling->to_thread);
	}
}
