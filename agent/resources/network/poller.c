#include "agent/resources/network/poller.h"

#include <bpf/bpf.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/core/collect/collector.h"
#include "agent/resources/network/nic.h"
#include "agent/resources/network/skeleton.h"
#include "util/duration.h"
#include "util/error.h"

#define STACK_BYTES (256 * 1024)
#define NICS_MAX 32
/* A walk is followed by a rest, which holds it to 1% of a CPU however many files are open. */
#define SHORTEST_REST_SECONDS 0.2
#define REST_PER_WORK 100

struct poller {
	struct net_bpf *bpf;
	struct ring_buffer *doorbell;
	int wake;
	atomic_bool stopping;
	pthread_t thread;
	bool running;
	struct nic nics[NICS_MAX];
};

static int ignore_ring(void *context, void *data, size_t size)
{
	(void)context, (void)data, (void)size;
	return 0;
}

/* Returns how long to rest. */
static double walk_open_files(struct poller *poller)
{
	double started = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	int walk = bpf_iter_create(bpf_link__fd(poller->bpf->links.net_find_owners));
	char nothing[8];

	ring_buffer__consume(poller->doorbell);
	poller->bpf->bss->walks_started++;
	poller->bpf->bss->walk_wanted = false;
	if (walk >= 0) {
		/* The kernel pauses after each million files. */
		while (read(walk, nothing, sizeof(nothing)) < 0 && errno == EAGAIN)
			;
		close(walk);
	}
	poller->bpf->bss->walks_finished++;
	return fmax(SHORTEST_REST_SECONDS,
		    REST_PER_WORK * (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - started));
}

/* Its own record, or else the one that has gone unused for longest. */
static struct nic *find_nic(struct poller *poller, uint64_t key)
{
	struct nic *oldest = poller->nics;

	for (struct nic *nic = poller->nics; nic < poller->nics + NICS_MAX; nic++) {
		if (nic->key == key)
			return nic;
		if (nic->seen_at < oldest->seen_at)
			oldest = nic;
	}
	return oldest;
}

static bool read_nic_state(struct poller *poller, int slot, uint64_t key, struct nic_state *state)
{
	poller->bpf->bss->nic_slot = slot;
	if (collector_run(poller->bpf->progs.read_nic))
		return false;
	*state = poller->bpf->bss->nic_state;
	return state->key == key;
}

static uint64_t ask_nic(struct poller *poller, int slot, const struct interface *interface)
{
	struct nic_counters counters;

	if (!read_nic_state(poller, slot, interface->key, &counters.before) ||
	    !nic_counters__read(&counters, NIC_DIRECTORY, interface) ||
	    !read_nic_state(poller, slot, interface->key, &counters.after))
		return 0;
	return nic__new_overflows(find_nic(poller, interface->key), &counters,
				  clock_seconds(CLOCK_MONOTONIC));
}

static void ask_nics(struct poller *poller)
{
	struct net_bpf__bss *shared = poller->bpf->bss;

	for (int slot = 0; slot < INTERFACE_SLOTS; slot++) {
		struct interface interface;

		if (shared->activity[slot] == INTERFACE_IDLE)
			continue;
		interface = shared->interfaces[slot];
		if (interface.kind == INTERFACE_PHYSICAL)
			shared->troubles[slot].nic_overflows += ask_nic(poller, slot, &interface);
	}
}

static void *serve(void *argument)
{
	struct poller *poller = argument;
	double rested_at = 0;

	while (!poller->stopping) {
		struct pollfd sources[] = {
			{ .fd = poller->wake, .events = POLLIN },
			{ .fd = ring_buffer__epoll_fd(poller->doorbell), .events = POLLIN },
		};
		double rest = rested_at - clock_seconds(CLOCK_MONOTONIC);
		eventfd_t count;

		poll(sources, rest > 0 ? 1 : 2, rest > 0 ? (int)ceil(rest * 1e3) : -1);
		if (sources[0].revents && !eventfd_read(poller->wake, &count) && !poller->stopping)
			ask_nics(poller);
		if (sources[1].revents) {
			rest = walk_open_files(poller);
			rested_at = clock_seconds(CLOCK_MONOTONIC) + rest;
		}
	}
	return NULL;
}

/* Signals are the main thread's, but for the one by which libpsx drops every thread's rights. */
static int start_thread(struct poller *poller)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	sigfillset(&all);
	sigdelset(&all, SIGSYS);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&poller->thread, &attributes, serve, poller);
	poller->running = !errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return poller->running ? 0 : -1;
}

struct poller *poller__start(struct net_bpf *bpf)
{
	struct poller *poller = calloc(1, sizeof(*poller));
	int err;

	if (!poller) {
		error_no_memory();
		return NULL;
	}
	poller->bpf = bpf;
	poller->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	poller->doorbell =
		ring_buffer__new(bpf_map__fd(bpf->maps.net_doorbell), ignore_ring, NULL, NULL);
	if (poller->wake >= 0 && poller->doorbell && !start_thread(poller))
		return poller;
	err = error_from_errno("cannot start its thread");
	poller__stop(poller);
	errno = -err;
	return NULL;
}

void poller__stop(struct poller *poller)
{
	if (!poller)
		return;
	if (poller->running) {
		poller->stopping = true;
		eventfd_write(poller->wake, 1);
		pthread_join(poller->thread, NULL);
	}
	ring_buffer__free(poller->doorbell);
	if (poller->wake >= 0)
		close(poller->wake);
	free(poller);
}

void poller__ask_nics(struct poller *poller)
{
	eventfd_write(poller->wake, 1);
}
