#include "agent/runtime/worker.h"

#include <event2/event.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"
#include "util/thread.h"

struct worker {
	char name[16];
	int nice;
	pthread_t thread;
	bool started;
	size_t backlog;
	int doorbell;
	struct event *rung;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t changed;
	struct job *waiting, *done;
	bool stopping;
};

static void push(struct job **list, struct job *job)
{
	while (*list)
		list = &(*list)->next;
	job->next = NULL;
	*list = job;
}

static struct job *pop(struct job **list)
{
	struct job *job = *list;

	if (job)
		*list = job->next;
	return job;
}

static void *work(void *context)
{
	struct worker *worker = context;

	setpriority(PRIO_PROCESS, gettid(), worker->nice);
	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping) {
		struct job *job = pop(&worker->waiting);

		if (!job) {
			pthread_cond_wait(&worker->changed, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		job->run(job);
		pthread_mutex_lock(&worker->lock);
		push(&worker->done, job);
		doorbell_ring(worker->doorbell);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

static void finish_jobs(int fd, short what, void *context)
{
	struct worker *worker = context;
	struct job *done, *job;

	(void)what;
	doorbell_silence(fd);
	pthread_mutex_lock(&worker->lock);
	done = worker->done;
	worker->done = NULL;
	pthread_mutex_unlock(&worker->lock);
	while ((job = pop(&done))) {
		worker->backlog--;
		job->finish(job);
	}
}

struct worker *worker__new(struct event_base *events, const char *name, int nice)
{
	struct worker *worker = malloc(sizeof(*worker));

	if (!worker) {
		error_no_memory();
		return NULL;
	}
	*worker = (struct worker){ .nice = nice,
				   .doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .changed = PTHREAD_COND_INITIALIZER };
	text_copy(worker->name, sizeof(worker->name), name);
	if (worker->doorbell >= 0)
		worker->rung = event_new(events, worker->doorbell, EV_READ | EV_PERSIST,
					 finish_jobs, worker);
	if (worker->rung && !event_add(worker->rung, NULL))
		return worker;
	error_from_errno("cannot make the %s worker", name);
	worker__free(worker);
	return NULL;
}

int worker__submit(struct worker *worker, struct job *job)
{
	int err = worker->started ? 0 : thread_start(&worker->thread, worker->name, work, worker);

	if (err)
		return err;
	worker->started = true;
	worker->backlog++;
	pthread_mutex_lock(&worker->lock);
	push(&worker->waiting, job);
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->changed);
	return 0;
}

size_t worker__backlog(const struct worker *worker)
{
	return worker->backlog;
}

bool worker__drain(struct worker *worker, double seconds)
{
	double deadline = clock_seconds(CLOCK_MONOTONIC) + seconds;

	while (worker && worker->backlog) {
		double left = deadline - clock_seconds(CLOCK_MONOTONIC);

		if (left <= 0)
			return false;
		poll(&(struct pollfd){ worker->doorbell, POLLIN, 0 }, 1, left * 1000 + 1);
		finish_jobs(worker->doorbell, EV_READ, worker);
	}
	return true;
}

void worker__free(struct worker *worker)
{
	if (!worker)
		return;
	if (worker->rung)
		event_free(worker->rung);
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->changed);
	pthread_mutex_unlock(&worker->lock);
	if (worker->started && !thread_join(worker->thread, worker->backlog ? 0.1 : 5))
		return;
	if (worker->doorbell >= 0)
		close(worker->doorbell);
	free(worker);
}
