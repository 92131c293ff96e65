#include "agent/resources/threads/openers.h"

#include <bpf/bpf.h>
#include <string.h>
#include <unistd.h>

#include "agent/resources/threads/sweep.h"
#include "agent/resources/threads/wait.h"

#define BATCH_FILES 2048
/* Descriptors are passed on and closed, and the kernel uses an address again. */
#define ANSWER_SECONDS 15

void openers__open(struct openers *openers, struct threads_bpf *bpf, const struct tasks *tasks)
{
	openers->bpf = bpf;
	openers->tasks = tasks;
	openers->iterator = -1;
}

void openers__close(struct openers *openers)
{
	if (openers->bpf && openers->iterator >= 0)
		close(openers->iterator);
}

static bool same_sought(const struct sought *one, const struct sought *other)
{
	return one->kind == other->kind && one->object == other->object;
}

uint32_t openers__find(struct openers *openers, const struct sought *sought, double now)
{
	struct search *search, *oldest = NULL, *end = openers->searches + SEARCHES_MAX;

	for (search = openers->searches; search < end && !same_sought(&search->sought, sought);
	     search++)
		if (search->stage != SEARCH_RUNNING && search->asked_at < now &&
		    (!oldest || search->asked_at < oldest->asked_at))
			oldest = search;
	if (search == end) {
		if (oldest)
			*oldest = (struct search){ *sought, .asked_at = now };
		return 0;
	}
	if (search->stage == SEARCH_DONE) {
		bool gone = search->pid && !tasks__find(openers->tasks, search->pid);

		if (gone || now > search->asked_at + ANSWER_SECONDS)
			search->pid = 0;
		if (gone || now > search->done_at + ANSWER_SECONDS)
			search->stage = SEARCH_WANTED;
	}
	search->asked_at = now;
	return search->pid;
}

/*
 * Children inherit descriptors. A lock is the script's and not its commands'. But a daemon or a
 * pipe's reader is what its starter made, which may have kept a copy.
 */
static bool is_likelier(const struct search *search, const struct task *task,
			const struct task *other)
{
	if (!task || (task->wait && same_sought(&task->wait->sought, &search->sought)))
		return false;
	return !other || (task->report.start_ns < other->report.start_ns) ==
				 (search->sought.kind == SOUGHT_FILE);
}

static void take_openers(void *context, const char *records, size_t size)
{
	const struct opener *opener = (const void *)records;
	struct openers *openers = context;

	for (size_t left = size / sizeof(*opener); left; left--, opener++) {
		struct search *search = openers->running[opener->sought];

		if (is_likelier(search, tasks__find(openers->tasks, opener->pid),
				tasks__find(openers->tasks, search->candidate)))
			search->candidate = opener->pid;
	}
}

static bool start_searches(struct openers *openers)
{
	struct sought *soughts = openers->bpf->bss->soughts;
	size_t count = 0;

	for (struct search *search = openers->searches;
	     search < openers->searches + SEARCHES_MAX && count < SOUGHT_MAX; search++) {
		if (!search->sought.kind || search->stage != SEARCH_WANTED)
			continue;
		search->stage = SEARCH_RUNNING;
		search->candidate = 0;
		soughts[count] = search->sought;
		openers->running[count++] = search;
	}
	if (count)
		openers->iterator = bpf_iter_create(bpf_link__fd(openers->bpf->links.find_openers));
	return count;
}

static void end_searches(struct openers *openers, double now)
{
	for (size_t i = 0; i < SOUGHT_MAX && openers->running[i]; i++) {
		struct search *search = openers->running[i];

		search->stage = SEARCH_DONE;
		search->done_at = now;
		search->pid = search->candidate;
		openers->running[i] = NULL;
	}
	memset(openers->bpf->bss->soughts, 0, sizeof(openers->bpf->bss->soughts));
	openers__close(openers);
	openers->iterator = -1;
}

bool openers__read_batch(struct openers *openers, double now)
{
	if (openers->iterator < 0 && !start_searches(openers))
		return false;
	if (openers->iterator < 0 ||
	    iterator_read(openers->bpf, openers->iterator, BATCH_FILES, take_openers, openers) <= 0)
		end_searches(openers, now);
	return true;
}
