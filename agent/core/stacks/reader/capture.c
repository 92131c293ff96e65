#include "agent/core/stacks/reader/capture.h"

#include <bpf/bpf.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/core/collect/collector.h"
#include "bpf/stacks.skel.h"
#include "util/duration.h"

/* No multiple of a usual tick, so that work which comes at round times is not always missed. */
#define SHORTEST_PERIOD_MS 19
#define LONGEST_PERIOD_MS (SHORTEST_PERIOD_MS * 256)
#define SAMPLES_A_SECOND 150
#define PACING_SECONDS 0.2
#define NS_IN_MS 1000000ULL

struct capture {
	struct stacks_bpf *skeleton;
	struct ring_buffer *ring;
	tick_visitor *visit;
	void *context;
	size_t samples; /* since it was paced */
	double paced_at;
};

static int take_sample(void *context, void *sample, size_t size)
{
	struct capture *capture = context;

	(void)size;
	capture->samples++;
	capture->visit(capture->context, sample, capture->skeleton->bss->period_ns / NS_IN_MS);
	return 0;
}

static bool load(struct stacks_bpf *skeleton)
{
	static const char zeros[USER_STACK_CHUNK];
	int cpu_count = libbpf_num_possible_cpus();

	skeleton->rodata->page_size = getpagesize();
	skeleton->bss->period_ns = SHORTEST_PERIOD_MS * NS_IN_MS;
	if (bpf_map__set_max_entries(skeleton->maps.bounce, cpu_count) ||
	    stacks_bpf__load(skeleton))
		return false;
	for (int cpu = 0; cpu < cpu_count; cpu++)
		bpf_map_update_elem(bpf_map__fd(skeleton->maps.bounce), &cpu, zeros, BPF_ANY);
	return true;
}

static bool attach_iterators(struct stacks_bpf *skeleton)
{
	skeleton->links.snapshot_threads = bpf_program__attach(skeleton->progs.snapshot_threads);
	skeleton->links.name_addresses = bpf_program__attach(skeleton->progs.name_addresses);
	return skeleton->links.snapshot_threads && skeleton->links.name_addresses;
}

struct capture *capture__open(tick_visitor *visit, void *context)
{
	struct capture *capture = calloc(1, sizeof(*capture));
	struct stacks_bpf *skeleton;

	if (!capture)
		return NULL;
	capture->visit = visit;
	capture->context = context;
	skeleton = capture->skeleton = stacks_bpf__open_opts(collector_open_options());
	if (skeleton && load(skeleton) && attach_iterators(skeleton))
		capture->ring = ring_buffer__new(bpf_map__fd(skeleton->maps.samples), take_sample,
						 capture, NULL);
	/* Loading parsed megabytes of BTF, which the heap would otherwise keep. */
	malloc_trim(0);
	if (capture->ring)
		return capture;
	capture__close(capture);
	return NULL;
}

void capture__close(struct capture *capture)
{
	if (!capture)
		return;
	ring_buffer__free(capture->ring);
	stacks_bpf__destroy(capture->skeleton);
	free(capture);
}

/* The next key is found first, since a walk starts anew from one that is gone. */
static void delete_unless(int map, bool (*stays)(void *context, uint32_t id), void *context)
{
	uint32_t id, next;
	bool more = !bpf_map_get_next_key(map, NULL, &next);

	while (more) {
		id = next;
		more = !bpf_map_get_next_key(map, &id, &next);
		if (!stays(context, id))
			bpf_map_delete_elem(map, &id);
	}
}

static uint32_t wishes(const struct request *request, uint32_t id)
{
	uint32_t flags = 0;

	for (size_t i = 0; i < request->thread_count; i++)
		if (request->threads[i].tid == id)
			flags |= WANT_THREAD;
	for (size_t i = 0; i < request->process_count; i++)
		if (request->processes[i].pid == id)
			flags |= WANT_PROCESS | (request->processes[i].family ? WANT_FAMILY : 0);
	return flags;
}

static bool is_wanted(void *request, uint32_t id)
{
	return wishes(request, id);
}

void capture__want(struct capture *capture, const struct request *request)
{
	int map = bpf_map__fd(capture->skeleton->maps.wanted);
	size_t threads = request->thread_count;

	delete_unless(map, is_wanted, (void *)request);
	for (size_t i = 0; i < threads + request->process_count; i++) {
		uint32_t id =
			i < threads ? request->threads[i].tid : request->processes[i - threads].pid;
		uint32_t flags = wishes(request, id);

		bpf_map_update_elem(map, &id, &flags, BPF_ANY);
	}
}

size_t capture__threads(struct capture *capture, struct snapshot *snapshots)
{
	int fd = bpf_iter_create(bpf_link__fd(capture->skeleton->links.snapshot_threads));
	size_t used = 0, size = STACKS_MAX_THREADS * sizeof(*snapshots);
	ssize_t got;

	if (fd < 0)
		return 0;
	while (used < size && (got = read(fd, (char *)snapshots + used, size - used)) > 0)
		used += got;
	close(fd);
	return used / sizeof(*snapshots);
}

void capture__sample(struct capture *capture, bool on)
{
	struct bpf_link **link = &capture->skeleton->links.sample_running;

	if (on && !*link)
		*link = bpf_program__attach(capture->skeleton->progs.sample_running);
	if (!on) {
		bpf_link__destroy(*link);
		*link = NULL;
	}
}

void capture__drain(struct capture *capture, bool overloaded)
{
	__u64 *period = &capture->skeleton->bss->period_ns;
	double now = clock_seconds(CLOCK_MONOTONIC), elapsed = now - capture->paced_at, allowed;

	ring_buffer__consume(capture->ring);
	if (elapsed < PACING_SECONDS)
		return;
	allowed = elapsed * SAMPLES_A_SECOND / (overloaded ? 6 : 1);
	if (capture->samples > allowed && *period < LONGEST_PERIOD_MS * NS_IN_MS)
		*period *= 2;
	else if (capture->samples < allowed / 3 && *period > SHORTEST_PERIOD_MS * NS_IN_MS)
		*period /= 2;
	capture->samples = 0;
	capture->paced_at = now;
}

bool capture__allow(struct capture *capture, uint32_t pid)
{
	return !bpf_map_update_elem(bpf_map__fd(capture->skeleton->maps.readable), &pid, &pid,
				    BPF_NOEXIST);
}

void capture__review_allowed(struct capture *capture, bool (*stays)(void *context, uint32_t pid),
			     void *context)
{
	delete_unless(bpf_map__fd(capture->skeleton->maps.readable), stays, context);
}

void capture__name_kernel(struct capture *capture, const struct snapshot *snapshot,
			  char names[KERNEL_NAMES_MAX])
{
	int fd = bpf_iter_create(bpf_link__fd(capture->skeleton->links.name_addresses));
	ssize_t rest = -1;

	memcpy(capture->skeleton->bss->addresses_to_name, snapshot->kernel,
	       sizeof(snapshot->kernel));
	/* One byte is had from the first task, and the next read gives only what that left. */
	if (fd >= 0 && read(fd, names, 1) == 1)
		rest = read(fd, names + 1, KERNEL_NAMES_MAX - 2);
	names[rest + 1] = '\0';
	if (fd >= 0)
		close(fd);
}
