#include "agent/core/stacks/reader/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/core/stacks/reader/confine.h"
#include "agent/core/stacks/reader/files.h"
#include "agent/core/stacks/reader/target.h"
#include "agent/core/stacks/registers.h"
#include "agent/core/stacks/scope.h"
#include "agent/core/stacks/unwind/unwind.h"
#include "util/duration.h"

#define ATTEMPTS 6
#define MICROSECONDS_BETWEEN_ATTEMPTS 700

static bool lacks_stack(const struct trace *trace)
{
	return trace->wants_stack && trace->snapshot.head.activity != ACTIVITY_RUNNABLE &&
	       has_user_stack(&trace->snapshot) && !trace->stack.size;
}

/* The copy goes with the registers only if the thread has not run since they were taken. */
static void copy_stack(pid_t pid, struct trace *trace)
{
	struct user_stack *stack = &trace->stack;
	ssize_t size;

	stack->address = trace->snapshot.registers[REGISTER_SP];
	size = target_read(pid, stack->address, stack->bytes, sizeof(stack->bytes));
	if (size > 0 && target_still_waits(&trace->snapshot.head))
		stack->size = size;
}

static void try_again(pid_t pid, struct trace *traces, size_t count, struct capture *capture)
{
	static struct snapshot snapshots[STACKS_MAX_THREADS];
	size_t taken = capture__threads(capture, snapshots);

	for (struct trace *trace = traces; trace < traces + count; trace++) {
		for (size_t i = 0; i < taken && lacks_stack(trace); i++) {
			if (snapshots[i].head.tid != trace->snapshot.head.tid ||
			    snapshots[i].head.activity == ACTIVITY_RUNNABLE)
				continue;
			trace->snapshot = snapshots[i];
			trace->time = clock_seconds(CLOCK_MONOTONIC);
			copy_stack(pid, trace);
		}
	}
	explicit_bzero(snapshots, taken * sizeof(*snapshots));
}

static bool any(const struct trace *traces, size_t count, bool (*holds)(const struct trace *))
{
	for (size_t i = 0; i < count; i++)
		if (holds(&traces[i]))
			return true;
	return false;
}

static void copy_memory(pid_t pid, struct trace *traces, size_t count, struct capture *capture)
{
	for (struct trace *trace = traces; trace < traces + count; trace++) {
		if (lacks_stack(trace))
			copy_stack(pid, trace);
		if (trace->futex)
			trace->has_words =
				target_read(
					pid, trace->futex - LOCK_WORDS_BEFORE * sizeof(uint32_t),
					trace->words, sizeof(trace->words)) == sizeof(trace->words);
	}
	for (int attempt = 0; attempt < ATTEMPTS && any(traces, count, lacks_stack); attempt++) {
		usleep(attempt * MICROSECONDS_BETWEEN_ATTEMPTS);
		try_again(pid, traces, count, capture);
	}
}

static bool has_stack(const struct trace *trace)
{
	return trace->stack.size && has_user_stack(&trace->snapshot);
}

static void run_unwinder(struct image *image, struct trace *traces, size_t count)
{
	int *kept = calloc(image->module_count + 2, sizeof(*kept));

	if (!kept)
		_exit(1);
	for (size_t i = 0; i < image->module_count; i++)
		kept[i] = image->modules[i].fd;
	kept[image->module_count] = image->perf_map;
	kept[image->module_count + 1] = image->file_server;
	close_all_but(kept, image->module_count + 2);
	close(STDERR_FILENO);
	_exit(!allow_only_parsing() || !unwind(image, traces, count));
}

static bool unwind_apart(struct image *image, int root, struct trace *traces, size_t count)
{
	int ends[2], status = -1;
	pid_t unwinder;

	if (!keep_capabilities(RIGHT(CAP_DAC_READ_SEARCH)) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
		return false;
	image->file_server = ends[1];
	unwinder = fork_bound("stalldx-unwind");
	if (!unwinder)
		run_unwinder(image, traces, count);
	close(ends[1]);
	files_serve(ends[0], root);
	return unwinder > 0 && waitpid(unwinder, &status, 0) > 0 && !status;
}

/* The agent is spared by the OOM killer. We are the first to go. */
static void offer_to_oom_killer(void)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY);

	if (fd >= 0) {
		dprintf(fd, "1000");
		close(fd);
	}
}

bool fetch(pid_t pid, struct batch *batch, size_t count, const char *scope, struct capture *capture)
{
	struct image image = { .perf_map = -1 };
	char byte;
	int root;

	/* Our copy of its link would keep the tracer attached. */
	capture__sample(capture, false);
	offer_to_oom_killer();
	if (!scope_covers(scope, pid))
		batch->missing = MISSING_OUT_OF_SCOPE;
	else if (target_read(pid, 0, &byte, 1) < 0 && errno == EPERM)
		batch->missing = MISSING_RIGHT;
	if (batch->missing)
		return true;
	copy_memory(pid, batch->traces, count, capture);
	capture__close(capture);
	if (!any(batch->traces, count, has_stack))
		return true;
	root = target_open_root(pid);
	/* It has ended meanwhile. */
	if (root < 0 || !target_list_modules(pid, &image))
		return true;
	files_open_used(pid, root, &image, batch->traces, count);
	return unwind_apart(&image, root, batch->traces, count);
}
