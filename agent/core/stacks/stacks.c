#include "agent/core/stacks/stacks.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/core/stacks/folded.h"
#include "agent/core/stacks/profile.h"
#include "agent/core/stacks/protocol.h"
#include "agent/core/stacks/reader/reader.h"
#include "util/duration.h"
#include "util/error.h"

#define REMEMBERED_SAMPLES 10
#define ANSWERS_A_SAMPLE 512
/* The most that one look at a wait stands for, and how long a whole stack outweighs a part. */
#define FRESH_SECONDS 5.0

/* A thread that is asked for, or a process if `tid` is 0. */
struct subject {
	struct subject *next;
	uint32_t pid, tid;
	uint64_t asked, stack_asked; /* in which sample */
	enum missing missing;
	struct stack *stack;

	bool family;
	json_t *profile;

	char *line; /* the stack, folded */
	uint32_t parent;
	uint64_t switches;
	double counted_until;
	uint64_t futex, words_asked;
	bool has_words;
	uint32_t words[LOCK_WORDS];
};

struct stacks {
	int socket;
	pid_t reader;
	bool reader_gone, was_asking;
	atomic_bool reload;
	uint64_t sample;
	size_t threads_asked, processes_asked;
	struct subject *subjects;
	json_t *arrivals;
};

static const char *const missing_reasons[MISSING_COUNT] = {
	[MISSING_OFF] = "[stacks] user is off",
	[MISSING_OUT_OF_SCOPE] = "the process is outside the cgroup of [stacks] user",
	[MISSING_RIGHT] = "reading another process needs CAP_SYS_PTRACE",
	[MISSING_PID_NAMESPACE] = "stalldx is not in the host's pid namespace",
	[MISSING_SLOW] = "the process's memory or files did not answer in time",
	[MISSING_UNREADABLE] = "the process's binaries could not be read",
	[MISSING_BPF] = "the kernel refused the BPF programs that take stacks",
	[MISSING_READER] = "the process that reads stacks has stopped",
};

struct stacks *stacks__open(const struct stacks_options *options, bool debug)
{
	struct stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks) {
		error_no_memory();
		return NULL;
	}
	stacks->sample = 1;
	stacks->reader = reader_start(options, debug, &stacks->socket);
	if (stacks->reader > 0)
		return stacks;
	free(stacks);
	return NULL;
}

static void forget_before(struct stacks *stacks, uint64_t sample)
{
	for (struct subject **link = &stacks->subjects, *subject; (subject = *link);) {
		if (subject->asked >= sample) {
			link = &subject->next;
			continue;
		}
		*link = subject->next;
		json_decref(subject->profile);
		free(subject->stack);
		free(subject->line);
		free(subject);
	}
}

void stacks__close(struct stacks *stacks)
{
	if (!stacks)
		return;
	close(stacks->socket);
	kill(stacks->reader, SIGKILL);
	waitpid(stacks->reader, NULL, 0);
	forget_before(stacks, UINT64_MAX);
	json_decref(stacks->arrivals);
	free(stacks);
}

static struct subject *find(const struct stacks *stacks, uint32_t pid, uint32_t tid)
{
	struct subject *subject = stacks->subjects;

	while (subject && (subject->pid != pid || subject->tid != tid))
		subject = subject->next;
	return subject;
}

static struct subject *ask(struct stacks *stacks, int pid, int tid)
{
	size_t *count = tid ? &stacks->threads_asked : &stacks->processes_asked;
	struct subject *subject = find(stacks, pid, tid);

	if (subject && subject->asked == stacks->sample)
		return subject;
	if (pid <= 0 || *count == (tid ? STACKS_MAX_THREADS : STACKS_MAX_PROCESSES))
		return NULL;
	if (!subject) {
		subject = calloc(1, sizeof(*subject));
		if (!subject)
			return NULL;
		*subject = (struct subject){ .next = stacks->subjects, .pid = pid, .tid = tid };
		stacks->subjects = subject;
	}
	if (subject->asked + 1 != stacks->sample || !subject->counted_until)
		subject->counted_until = clock_seconds(CLOCK_MONOTONIC);
	subject->asked = stacks->sample;
	subject->family = false;
	++*count;
	return subject;
}

const struct stack *stacks__of_thread(struct stacks *stacks, int pid, int tid)
{
	struct subject *thread = tid > 0 ? ask(stacks, pid, tid) : NULL;

	if (!thread)
		return NULL;
	thread->stack_asked = stacks->sample;
	return thread->stack;
}

const struct stack *stacks__of_running(struct stacks *stacks, int pid, bool family)
{
	struct subject *process = ask(stacks, pid, 0);

	if (!process)
		return NULL;
	process->family |= family;
	if (!process->stack)
		process->stack = profile_commonest(process->profile);
	return process->stack;
}

const uint32_t *stacks__lock_words(struct stacks *stacks, int pid, int tid, uint64_t address)
{
	struct subject *thread = tid > 0 ? ask(stacks, pid, tid) : NULL;

	if (!thread)
		return NULL;
	if (thread->futex != address || thread->words_asked + 1 < stacks->sample)
		thread->has_words = false;
	thread->futex = address;
	thread->words_asked = stacks->sample;
	return thread->has_words ? thread->words : NULL;
}

const char *stacks__missing(const struct stacks *stacks, int pid)
{
	if (stacks->reader_gone)
		return missing_reasons[MISSING_READER];
	for (const struct subject *subject = stacks->subjects; subject; subject = subject->next)
		if (subject->pid == (uint32_t)pid && subject->missing &&
		    subject->asked + 1 >= stacks->sample)
			return missing_reasons[subject->missing];
	return NULL;
}

static void count_wait(struct stacks *stacks, struct subject *thread)
{
	double now = clock_seconds(CLOCK_MONOTONIC);

	arrivals_add(&stacks->arrivals,
		     (struct arrival){ thread->pid, thread->parent, thread->line,
				       fmin(now - thread->counted_until, FRESH_SECONDS) * 1e3 });
	thread->counted_until = now;
}

/* A busy host may make an unwinding late, and the last whole stack then says more than a part. */
static bool keeps_better(const struct subject *thread, const struct stack *stack)
{
	const struct stack *old = thread->stack;

	return old &&
	       (!stack->count ||
		(stack->count == stack->kernel_count && old->count > old->kernel_count &&
		 thread->missing == MISSING_SLOW && stack->time - old->time < FRESH_SECONDS));
}

static void replace_stack(struct subject *thread, const struct answer *answer)
{
	struct stack *stack = stack__parse(answer->text, answer->kernel_count);

	thread->switches = 0;
	if (!stack)
		return;
	stack->time = answer->time;
	stack->in_futex = answer->in_futex;
	stack->running = answer->kind == ANSWER_RUNNING;
	if (!stack->count || keeps_better(thread, stack)) {
		free(stack);
		return;
	}
	free(thread->stack);
	free(thread->line);
	thread->stack = stack;
	thread->line = fold_text(answer->text);
	thread->switches = answer->switches;
}

static void take_for_thread(struct stacks *stacks, struct subject *thread,
			    const struct answer *answer)
{
	thread->missing = answer->missing;
	switch (answer->kind) {
	case ANSWER_WAITING:
		replace_stack(thread, answer);
		thread->parent = answer->family;
		count_wait(stacks, thread);
		break;
	case ANSWER_RUNNING:
		/* Samples of a run come in late, and may be older than the wait that followed. */
		if (!thread->stack || thread->stack->time <= answer->time)
			replace_stack(thread, answer);
		thread->counted_until += answer->milliseconds / 1e3;
		break;
	case ANSWER_UNCHANGED:
		if (thread->stack)
			thread->stack->time = answer->time;
		count_wait(stacks, thread);
		break;
	case ANSWER_WORDS:
		thread->has_words = answer->futex == thread->futex;
		memcpy(thread->words, answer->words, sizeof(thread->words));
		break;
	default:
		thread->has_words = false;
	}
}

static void add_to_profile(struct subject *process, const struct answer *answer)
{
	if (!process)
		return;
	if (!process->profile)
		process->profile = json_object();
	profile_add(process->profile, answer->text, answer->kernel_count, answer->milliseconds);
	free(process->stack);
	process->stack = NULL;
}

static void take(struct stacks *stacks, const struct answer *answer)
{
	struct subject *thread = answer->tid ? find(stacks, answer->pid, answer->tid) : NULL;
	struct subject *process = find(stacks, answer->pid, 0);
	char *line;

	if (thread)
		take_for_thread(stacks, thread, answer);
	if (process && (!answer->tid || answer->kind == ANSWER_RUNNING))
		process->missing = answer->missing;
	if (answer->kind != ANSWER_RUNNING)
		return;
	add_to_profile(process, answer);
	add_to_profile(find(stacks, answer->family, 0), answer);
	line = fold_text(answer->text);
	arrivals_add(&stacks->arrivals,
		     (struct arrival){ answer->pid, answer->family, line, answer->milliseconds });
	free(line);
}

static void take_answers(struct stacks *stacks)
{
	struct answer answer;

	for (int i = 0; i < ANSWERS_A_SAMPLE; i++) {
		ssize_t size = recv(stacks->socket, &answer, sizeof(answer), MSG_DONTWAIT);

		stacks->reader_gone |= !size;
		if (size <= (ssize_t)offsetof(struct answer, text))
			return;
		((char *)&answer)[size - 1] = '\0';
		if (answer.missing < MISSING_COUNT)
			take(stacks, &answer);
	}
}

void stacks__receive(struct stacks *stacks)
{
	json_decref(stacks->arrivals);
	stacks->arrivals = NULL;
	stacks->sample++;
	stacks->threads_asked = stacks->processes_asked = 0;
	if (stacks->subjects)
		take_answers(stacks);
	if (stacks->sample > REMEMBERED_SAMPLES)
		forget_before(stacks, stacks->sample - REMEMBERED_SAMPLES);
}

static void list_subjects(const struct stacks *stacks, struct request *request)
{
	for (const struct subject *subject = stacks->subjects; subject; subject = subject->next) {
		if (subject->asked != stacks->sample)
			continue;
		if (!subject->tid) {
			request->processes[request->process_count++] =
				(struct process_request){ subject->pid, subject->family };
			continue;
		}
		request->threads[request->thread_count++] = (struct thread_request){
			.pid = subject->pid,
			.tid = subject->tid,
			.futex = subject->words_asked == stacks->sample ? subject->futex : 0,
			.switches = subject->switches,
			.wants_stack = subject->stack_asked == stacks->sample,
		};
	}
}

void stacks__send(struct stacks *stacks)
{
	bool asking = stacks->threads_asked || stacks->processes_asked;
	bool reload = atomic_exchange(&stacks->reload, false);
	struct request request;

	if (!asking && !stacks->was_asking && !reload)
		return;
	request = (struct request){ .reload = reload };
	list_subjects(stacks, &request);
	if (send(stacks->socket, &request, sizeof(request), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
	    reload)
		stacks__reload(stacks);
	stacks->was_asking = asking;
	/* What was read under the old scope is shown no longer. */
	for (struct subject *subject = stacks->subjects; reload && subject;
	     subject = subject->next) {
		json_object_clear(subject->profile);
		subject->has_words = false;
	}
}

void stacks__reload(struct stacks *stacks)
{
	atomic_store(&stacks->reload, true);
}

json_t *stacks__arrivals(const struct stacks *stacks)
{
	return stacks->arrivals;
}

json_t *stack__to_json(const struct stack *stack)
{
	json_t *names = json_array();

	for (size_t i = 0; stack && i < stack->count; i++)
		json_array_append_new(names, json_text(stack->functions[i]));
	return names;
}
