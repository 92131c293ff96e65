#include "agent/core/stacks/reader/jobs.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/core/stacks/reader/confine.h"
#include "agent/core/stacks/reader/fetch.h"
#include "agent/core/stacks/reader/frames.h"
#include "agent/core/stacks/scope.h"
#include "util/duration.h"
#include "util/text.h"

#define RUNNING_TRACES_MAX 256
#define GATHER_SECONDS 0.4
/* Two processes work at a time. One that is slow makes way, and later is killed. */
#define PROMPT_PROCESSES 2
#define PROCESSES_MAX 16
#define SLOW_SECONDS 0.25
#define DEADLINE_SECONDS 5.0
#define BARRED_SECONDS 30.0
/* So that one hostile binary does not use up the budget of all. */
#define CHARGED_SECONDS_MAX 0.2

enum stage {
	GATHERING,
	WORKING,
	ANSWERING,
	ANSWERED
};

struct job {
	struct job *next;
	uint32_t pid;
	bool running, previewed;
	enum stage stage;
	double since; /* when it began to gather, to work or to answer */
	enum missing missing;
	bool barred;
	pid_t worker; /* until it is reaped */
	struct batch *batch;
	size_t count, answered;
};

static struct job *find(const struct jobs *jobs, uint32_t pid, bool running, enum stage stage)
{
	struct job *job = jobs->first;

	while (job && (job->pid != pid || job->running != running || job->stage != stage))
		job = job->next;
	return job;
}

static struct job *open_job(struct jobs *jobs, uint32_t pid, bool running, enum missing missing)
{
	struct job *job = calloc(1, sizeof(*job)), **end = &jobs->first;
	struct batch *batch = mmap(NULL, sizeof(*batch), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (!job || batch == MAP_FAILED) {
		if (batch != MAP_FAILED)
			munmap(batch, sizeof(*batch));
		free(job);
		return NULL;
	}
	/* Whoever parses one process's files gets no other's stacks. */
	madvise(batch, sizeof(*batch), MADV_DONTFORK);
	*job = (struct job){ .pid = pid,
			     .running = running,
			     .since = clock_seconds(CLOCK_MONOTONIC),
			     .missing = missing,
			     .batch = batch };
	while (*end)
		end = &(*end)->next;
	return *end = job;
}

struct trace *jobs__add(struct jobs *jobs, const struct snapshot *snapshot, enum missing missing)
{
	bool running = snapshot->head.activity == ACTIVITY_RUNNABLE;
	uint32_t pid = snapshot->head.pid;
	struct job *job = find(jobs, pid, running, GATHERING);
	struct trace *trace;

	if (running ? jobs->trace_count >= RUNNING_TRACES_MAX
		    : find(jobs, pid, false, WORKING) || find(jobs, pid, false, ANSWERING))
		return NULL;
	job = job ?: open_job(jobs, pid, running, missing);
	if (!job || job->count == BATCH_TRACES)
		return NULL;
	for (size_t i = 0; !running && i < job->count; i++)
		if (job->batch->traces[i].snapshot.head.tid == snapshot->head.tid)
			return NULL;
	jobs->trace_count += running;
	trace = &job->batch->traces[job->count++];
	trace->snapshot = *snapshot;
	trace->time = clock_seconds(CLOCK_MONOTONIC);
	return trace;
}

enum missing jobs__bar(const struct jobs *jobs, uint32_t pid)
{
	for (const struct job *job = jobs->first; job; job = job->next)
		if (job->pid == pid && job->barred)
			return job->missing;
	return MISSING_NOTHING;
}

bool jobs__send(const struct jobs *jobs, const struct answer *answer)
{
	return send(jobs->socket, answer, offsetof(struct answer, text) + strlen(answer->text) + 1,
		    MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

static bool send_trace(const struct jobs *jobs, const struct job *job, const struct trace *trace,
		       enum missing missing)
{
	char kernel_names[KERNEL_NAMES_MAX], user_names[USER_NAMES_MAX] = "";
	struct snapshot snapshot = trace->snapshot;
	struct answer answer = { .kind = trace->has_words ? ANSWER_WORDS : ANSWER_MISSING,
				 .missing = missing,
				 .pid = job->pid,
				 .tid = snapshot.head.tid,
				 .family = snapshot.head.family,
				 .milliseconds = trace->milliseconds,
				 .futex = trace->futex,
				 .time = trace->time };

	memcpy(answer.words, trace->words, sizeof(answer.words));
	if (trace->futex && !jobs__send(jobs, &answer))
		return false;
	if (!trace->wants_stack)
		return true;
	if (!missing)
		memcpy(user_names, trace->names, sizeof(user_names) - 1);
	answer.kind = job->running ? ANSWER_RUNNING : ANSWER_WAITING;
	answer.switches = *user_names && !job->running ? snapshot.head.switches : 0;
	capture__name_kernel(jobs->capture, &snapshot, kernel_names);
	frames_compose(&answer, &snapshot, kernel_names, user_names);
	return jobs__send(jobs, &answer);
}

static void enter(struct job *job, enum stage stage)
{
	job->stage = stage;
	job->since = clock_seconds(CLOCK_MONOTONIC);
}

static void drop_batch(struct jobs *jobs, struct job *job)
{
	if (job->stage == ANSWERED)
		return;
	munmap(job->batch, sizeof(*job->batch));
	jobs->trace_count -= job->running ? job->count : 0;
	job->stage = ANSWERED;
}

static void answer(struct jobs *jobs, struct job *job, double age)
{
	while (job->answered < job->count &&
	       send_trace(jobs, job, &job->batch->traces[job->answered], job->missing))
		job->answered++;
	if (job->answered == job->count || age > DEADLINE_SECONDS)
		drop_batch(jobs, job);
}

static void give_up(struct job *job, enum missing missing)
{
	job->missing = missing;
	job->barred = true;
	enter(job, ANSWERING);
}

static void reap(struct jobs *jobs, struct job *job)
{
	struct rusage usage;
	int status;

	if (wait4(job->worker, &status, WNOHANG, &usage) != job->worker)
		return;
	job->worker = 0;
	jobs->cpu_seconds += fmin(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
					  (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
				  CHARGED_SECONDS_MAX);
	if (job->stage != WORKING)
		return;
	if (status || job->batch->missing >= MISSING_COUNT) {
		give_up(job, MISSING_UNREADABLE);
		return;
	}
	job->missing = job->batch->missing;
	enter(job, ANSWERING);
}

/* A thread that is stuck may well stall whoever reads it, and its kernel frames tell why. */
static void hurry(const struct jobs *jobs, struct job *job, double age)
{
	if (age > DEADLINE_SECONDS) {
		kill(job->worker, SIGKILL);
		give_up(job, MISSING_SLOW);
	} else if (age > 2 * SLOW_SECONDS && !job->running && !job->previewed) {
		job->previewed = true;
		for (size_t i = 0; i < job->count; i++)
			send_trace(jobs, job, &job->batch->traces[i], MISSING_SLOW);
	}
}

static void start(struct jobs *jobs, struct job *job)
{
	char scope[SCOPE_MAX];

	text_copy(scope, sizeof(scope), jobs->scope);
	madvise(job->batch, sizeof(*job->batch), MADV_DOFORK);
	job->worker = fork_bound("stalldx-fetch");
	if (!job->worker) {
		close(jobs->socket);
		_exit(!fetch(job->pid, job->batch, job->count, scope, jobs->capture));
	}
	madvise(job->batch, sizeof(*job->batch), MADV_DONTFORK);
	enter(job, WORKING);
	if (job->worker < 0) {
		job->worker = 0;
		job->missing = MISSING_SLOW;
		enter(job, ANSWERING);
	}
}

static void start_if_room(struct jobs *jobs, struct job *job, double now)
{
	size_t alive = 0, prompt = 0;

	for (const struct job *other = jobs->first; other; other = other->next) {
		alive += other->worker != 0;
		prompt += other->stage == WORKING && now - other->since < SLOW_SECONDS;
	}
	job->missing = job->missing ?: jobs__bar(jobs, job->pid);
	if (!job->missing && alive >= PROCESSES_MAX)
		job->missing = MISSING_SLOW;
	if (job->missing || !job->batch->traces[0].snapshot.head.has_memory)
		enter(job, ANSWERING);
	else if (prompt < PROMPT_PROCESSES && !find(jobs, job->pid, job->running, WORKING))
		start(jobs, job);
}

static void advance(struct jobs *jobs, struct job *job, bool affordable)
{
	double now = clock_seconds(CLOCK_MONOTONIC);

	if (job->stage == GATHERING &&
	    (!job->running || (affordable && now - job->since > GATHER_SECONDS)))
		start_if_room(jobs, job, now);
	else if (job->stage == WORKING)
		hurry(jobs, job, now - job->since);
	if (job->stage == ANSWERING)
		answer(jobs, job, now - job->since);
}

static bool is_over(const struct job *job)
{
	return job->stage == ANSWERED && !job->worker &&
	       (!job->barred || clock_seconds(CLOCK_MONOTONIC) - job->since > BARRED_SECONDS);
}

void jobs__advance(struct jobs *jobs, bool affordable)
{
	for (struct job *job = jobs->first; job; job = job->next)
		if (job->worker)
			reap(jobs, job);
	for (struct job **link = &jobs->first, *job; (job = *link);) {
		advance(jobs, job, affordable);
		if (is_over(job)) {
			*link = job->next;
			free(job);
		} else {
			link = &job->next;
		}
	}
}

void jobs__cancel(struct jobs *jobs)
{
	for (struct job *job = jobs->first; job; job = job->next) {
		if (job->worker)
			kill(job->worker, SIGKILL);
		drop_batch(jobs, job);
	}
}

/* A process that cannot be killed keeps us here, or each new reader would add more of them. */
bool jobs__idle(const struct jobs *jobs)
{
	return !jobs->first;
}
