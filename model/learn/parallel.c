#include "model/learn/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "util/error.h"
#include "util/text.h"

struct loop {
	parallel_task *task;
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_uint workers;
	pthread_mutex_t lock; /* guards the failure below */
	size_t failed_index;
	int err;
	char message[ERROR_MESSAGE_MAX];
};

static _Thread_local bool inside_loop;

unsigned int parallel_threads(unsigned int wanted)
{
	cpu_set_t allowed;

	if (inside_loop)
		return 1;
	/* The call fails only where there are more CPUs than the set can hold. */
	if (!wanted)
		wanted = sched_getaffinity(0, sizeof(allowed), &allowed) ? PARALLEL_MAX_THREADS
									 : CPU_COUNT(&allowed);
	return wanted < PARALLEL_MAX_THREADS ? wanted : PARALLEL_MAX_THREADS;
}

static void record_failure(struct loop *loop, size_t index, int err)
{
	atomic_store(&loop->next, loop->count);
	pthread_mutex_lock(&loop->lock);
	if (!loop->err || index < loop->failed_index) {
		loop->failed_index = index;
		loop->err = err;
		text_copy(loop->message, sizeof(loop->message), error_message());
	}
	pthread_mutex_unlock(&loop->lock);
}

static void *work(void *argument)
{
	struct loop *loop = argument;
	unsigned int worker = atomic_fetch_add(&loop->workers, 1);

	inside_loop = true;
	for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;) {
		int err = loop->task(loop->context, index, worker);

		if (err)
			record_failure(loop, index, err);
	}
	inside_loop = false;
	return NULL;
}

static int run_on_threads(size_t count, size_t threads, parallel_task *task, void *context)
{
	struct loop loop = {
		.task = task, .context = context, .count = count, .lock = PTHREAD_MUTEX_INITIALIZER
	};
	pthread_t helpers[PARALLEL_MAX_THREADS];
	size_t started = 0;

	/* A thread that cannot start leaves its share to the others. */
	while (started + 1 < threads && !pthread_create(&helpers[started], NULL, work, &loop))
		started++;
	work(&loop);
	while (started)
		pthread_join(helpers[--started], NULL);
	return loop.err ? error_set(-loop.err, "%s", loop.message) : 0;
}

int parallel_for(size_t count, unsigned int threads, parallel_task *task, void *context)
{
	int err = 0;

	threads = parallel_threads(threads);
	if (threads > 1 && count > 1)
		return run_on_threads(count, threads < count ? threads : count, task, context);
	for (size_t index = 0; !err && index < count; index++)
		err = task(context, index, 0);
	return err;
}

void progress__report(const struct progress *progress, const char *stage, size_t done, size_t total)
{
	if (progress)
		progress->report(progress->context, stage, done, total);
}
