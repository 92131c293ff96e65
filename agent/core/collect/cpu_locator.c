#include "agent/core/collect/cpu_locator.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"

struct cpu_locator {
	int program;
	int online_file;
	char online[256]; /* the kernel's list, compared only to notice a change */
	int cpu_count;
	int unknown_count;
	bool known[];
};

/* Interrupts each CPU once in its life; an offline one answers ENXIO. */
static void locate_unknown(struct cpu_locator *locator)
{
	for (int cpu = 0; cpu < locator->cpu_count; cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, options, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		if (locator->known[cpu] || bpf_prog_test_run_opts(locator->program, &options))
			continue;
		locator->known[cpu] = true;
		locator->unknown_count--;
	}
}

struct cpu_locator *cpu_locator__open(struct bpf_object *object, int cpu_count)
{
	struct cpu_locator *locator = calloc(1, sizeof(*locator) + cpu_count * sizeof(bool));

	if (!locator) {
		error_no_memory();
		return NULL;
	}
	locator->program = bpf_program__fd(bpf_object__find_program_by_name(object, "locate_cpu"));
	locator->cpu_count = locator->unknown_count = cpu_count;
	locate_unknown(locator);
	if (locator->unknown_count == cpu_count) {
		error_from_errno(
			"cannot run a BPF program on a chosen CPU, which needs Linux 5.10");
		free(locator);
		return NULL;
	}
	locator->online_file = open("/sys/devices/system/cpu/online", O_RDONLY | O_CLOEXEC);
	return locator;
}

void cpu_locator__close(struct cpu_locator *locator)
{
	if (locator && locator->online_file >= 0)
		close(locator->online_file);
	free(locator);
}

void cpu_locator__refresh(struct cpu_locator *locator)
{
	char online[sizeof(locator->online)];

	if (!locator->unknown_count)
		return;
	memset(online, 0, sizeof(online));
	if (pread(locator->online_file, online, sizeof(online), 0) <= 0 ||
	    !memcmp(online, locator->online, sizeof(online)))
		return;
	memcpy(locator->online, online, sizeof(online));
	locate_unknown(locator);
}
