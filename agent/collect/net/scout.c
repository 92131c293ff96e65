#include "agent/collect/net/scout.h"

#include <bpf/bpf.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/collect/collector.h"
#include "agent/collect/net/nic.h"
#include "agent/collect/net/skeleton.h"
#include "model/base/duration.h"
#include "model/base/error.h"

#define STACK_BYTES (256 * 1024)
#define NICS_MAX 32
/* A walk is followed by a rest, which holds it to 1% of a CPU however many files are open. */
#define SHORTEST_REST_SECONDS 0.2
#define REST_PER_WORK 100

struct scout {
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
static double walk_open_files(struct scout *scout)
{
	double started = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	int walk = bpf_iter_create(bpf_link__fd(scout->bpf->links.net_find_owners));
	char nothing[8];

	ring_buffer__consume(scout->doorbell);
	scout->bpf->bss->walks_started++;
	scout->bpf->bss->walk_wanted = false;
	if (walk >= 0) {
		/* The kernel pauses after each million files. */
		while (read(walk, nothing, sizeof(nothing)) < 0 && errno == EAGAIN)
			;
		close(walk);
	}
	scout->bpf->bss->walks_finished++;
	return fmax(SHORTEST_REST_SECONDS,
		    REST_PER_WORK * (clock_seconds(CLOCK_THREAD_CPUTIME_ID) - started));
}

/* Its own record, or else the one that has gone unused for longest. */
static struct nic *find_nic(struct scout *scout, uint64_t key)
{
	struct nic *oldest = scout->nics;

	for (struct nic *nic = scout->nics; nic < scout->nics + NICS_MAX; nic++) {
		if (nic->key == key)
			return nic;
		if (nic->seen_at < oldest->seen_at)
			oldest = nic;
	}
	return oldest;
}

static bool read_nic_state(struct scout *scout, int slot, uint64_t key, struct nic_state *state)
{
	scout->bpf->bss->nic_slot = slot;
	if (collector_run(scout->bpf->progs.read_nic))
		return false;
	*state = scout->bpf->bss->nic_state;
	return state->key == key;
}

static uint64_t ask_nic(struct scout *scout, int slot, const struct interface *interface)
{
	struct nic_counters counters;

	if (!read_nic_state(scout, slot, interface->key, &counters.before) ||
	    !nic_counters__read(&counters, NIC_DIRECTORY, interface) ||
	    !read_nic_state(scout, slot, interface->key, &counters.after))
		return 0;
	return nic__new_overflows(find_nic(scout, interface->key), &counters,
				  clock_seconds(CLOCK_MONOTONIC));
}

static void ask_nics(struct scout *scout)
{
	struct net_bpf__bss *shared = scout->bpf->bss;

	for (int slot = 0; slot < INTERFACE_SLOTS; slot++) {
		struct interface interface;

		if (shared->activity[slot] == INTERFACE_IDLE)
			continue;
		interface = shared->interfaces[slot];
		if (interface.kind == INTERFACE_PHYSICAL)
			shared->troubles[slot].nic_overflows += ask_nic(scout, slot, &interface);
	}
}

static void *serve(void *argument)
{
	struct scout *scout = argument;
	double rested_at = 0;

	while (!scout->stopping) {
		struct pollfd sources[] = {
			{ .fd = scout->wake, .events = POLLIN },
			{ .fd = ring_buffer__epoll_fd(scout->doorbell), .events = POLLIN },
		};
		double rest = rested_at - clock_seconds(CLOCK_MONOTONIC);
		eventfd_t count;

		poll(sources, rest > 0 ? 1 : 2, rest > 0 ? (int)ceil(rest * 1e3) : -1);
		if (sources[0].revents && !eventfd_read(scout->wake, &count) && !scout->stopping)
			ask_nics(scout);
		if (sources[1].revents) {
			rest = walk_open_files(scout);
			rested_at = clock_seconds(CLOCK_MONOTONIC) + rest;
		}
	}
	return NULL;
}

/* Signals are the main thread's, but for the one by which libpsx drops every thread's rights. */
static int start_thread(struct scout *scout)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	sigfillset(&all);
	sigdelset(&all, SIGSYS);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&scout->thread, &attributes, serve, scout);
	scout->running = !errno;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return scout->running ? 0 : -1;
}

struct scout *scout__start(struct net_bpf *bpf)
{
	struct scout *scout = calloc(1, sizeof(*scout));
	int err;

	if (!scout) {
		error_no_memory();
		return NULL;
	}
	scout->bpf = bpf;
	scout->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	scout->doorbell =
		ring_buffer__new(bpf_map__fd(bpf->maps.net_doorbell), ignore_ring, NULL, NULL);
	if (scout->wake >= 0 && scout->doorbell && !start_thread(scout))
		return scout;
	err = error_from_errno("cannot start its thread");
	scout__stop(scout);
	errno = -err;
	return NULL;
}

void scout__stop(struct scout *scout)
{
	if (!scout)
		return;
	if (scout->running) {
		scout->stopping = true;
		eventfd_write(scout->wake, 1);
		pthread_join(scout->thread, NULL);
	}
	ring_buffer__free(scout->doorbell);
	if (scout->wake >= 0)
		close(scout->wake);
	free(scout);
}

void scout__ask_nics(struct scout *scout)
{
	eventfd_write(scout->wake, 1);
}
