#include "agent/daemon/tasks/hook.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/daemon/process/privileges.h"
#include "agent/runtime/log.h"
#include "util/duration.h"
#include "util/error.h"

#define QUEUE_BYTES (512 << 10)
#define CHILD_STACK_BYTES (64 << 10)
#define POLL_MILLISECONDS 20

struct hook_run {
	struct job job;
	struct hook *hook;
	char **words;
	json_t *event;
	double timeout;
	bool failed;
};

/* Copies one word to `*out`, and returns what follows it; NULL if a quote is left open. */
static const char *take_word(const char *text, char **out)
{
	char quote = '\0';

	for (; *text && (quote || !strchr(" \t", *text)); text++) {
		if (*text == quote)
			quote = '\0';
		else if (!quote && strchr("\"'", *text))
			quote = *text;
		else if (*text == '\\' && quote != '\'' && text[1] && strchr("\\\"' ", text[1]))
			*(*out)++ = *++text;
		else
			*(*out)++ = *text;
	}
	*(*out)++ = '\0';
	return quote ? NULL : text + strspn(text, " \t");
}

char **hook_split(const char *command)
{
	size_t length = strlen(command), most = length / 2 + 2, count = 0;
	char **words = calloc(1, most * sizeof(*words) + length + 1), *text;

	if (!words) {
		error_no_memory();
		return NULL;
	}
	text = (char *)(words + most);
	for (command += strspn(command, " \t"); command && *command;) {
		words[count++] = text;
		command = take_word(command, &text);
	}
	if (command && count)
		return words;
	free(words);
	error_set(EINVAL, "%s", count ? "a quote is not closed" : "the command is empty");
	return NULL;
}

struct child {
	char **words;
	int input;
	int code; /* why it could not be run */
};

/* In a process group of its own, so that the time limit reaches what it starts. */
static int become_hook(void *context)
{
	struct child *child = context;
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	if (!sigprocmask(SIG_SETMASK, &none, NULL) && !setpgid(0, 0) &&
	    dup2(child->input, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 &&
	    !privileges_drop_before_exec())
		execvp(child->words[0], child->words);
	child->code = errno;
	return 127;
}

/* posix_spawn() cannot drop capabilities, and fork() would make the sampler's pages fault again. */
static int spawn(char **words, int input, pid_t *pid)
{
	_Alignas(max_align_t) char stack[CHILD_STACK_BYTES];
	struct child child = { words, input, 0 };

	*pid = clone(become_hook, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
	if (*pid < 0)
		child.code = errno;
	else if (child.code)
		TEMP_FAILURE_RETRY(waitpid(*pid, NULL, 0));
	return child.code ? error_set(child.code, "cannot be run: %s", strerror(child.code)) : 0;
}

static int await(pid_t pid, double timeout)
{
	double deadline = clock_seconds(CLOCK_MONOTONIC) + timeout;
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		if (clock_seconds(CLOCK_MONOTONIC) > deadline) {
			kill(-pid, SIGKILL);
			kill(pid, SIGKILL);
			TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
			return error_set(ETIMEDOUT, "was killed at its time limit of %gs", timeout);
		}
		poll(NULL, 0, POLL_MILLISECONDS);
	}
	if (WIFSIGNALED(status))
		return error_set(EINTR, "was ended by signal %d", WTERMSIG(status));
	return status ? error_set(EIO, "exited with status %d", WEXITSTATUS(status)) : 0;
}

/* The input is a file in memory: unlike a pipe, it does not matter whether the hook reads it. */
static int execute(const struct hook_run *run)
{
	int input = memfd_create("incident", MFD_CLOEXEC), err;
	pid_t pid = 0;

	if (input < 0)
		return error_from_errno("has no input");
	if (dprintf(input, "%s\n", json_string_value(run->event)) < 0 || lseek(input, 0, SEEK_SET))
		err = error_from_errno("has no input");
	else
		err = spawn(run->words, input, &pid);
	close(input);
	if (err)
		return err;
	privileges_unshield(pid);
	return await(pid, run->timeout);
}

static void run_job(struct job *job)
{
	struct hook_run *run = (struct hook_run *)job;

	run->failed = execute(run);
	if (run->failed)
		log_warning("the hook %s %s", run->words[0], error_message());
}

static void free_run(struct hook_run *run)
{
	free(run->words);
	json_decref(run->event);
	free(run);
}

static void finish_job(struct job *job)
{
	struct hook_run *run = (struct hook_run *)job;
	struct hook *hook = run->hook;

	hook->runs++;
	hook->failures += run->failed;
	if (hook->delivered)
		hook->delivered(hook->context, run->event);
	free_run(run);
	hook__resume(hook);
}

/* Without memory or a thread, the event waits for the next call. */
void hook__resume(struct hook *hook)
{
	json_t *event = json_array_get(hook->queue, 0);
	struct hook_run *run;

	if (!event || !hook->command || worker__backlog(hook->worker))
		return;
	run = malloc(sizeof(*run));
	if (!run)
		return;
	*run = (struct hook_run){ .job = { run_job, finish_job, NULL },
				  .hook = hook,
				  .words = hook_split(hook->command),
				  .event = json_incref(event),
				  .timeout = hook->timeout };
	if (run->words && !worker__submit(hook->worker, &run->job))
		json_array_remove(hook->queue, 0);
	else
		free_run(run);
}

bool hook__queue(struct hook *hook, json_t *event)
{
	size_t bytes = 0;

	for (size_t i = 0; i < json_array_size(hook->queue); i++)
		bytes += json_string_length(json_array_get(hook->queue, i));
	if (!hook->queue)
		hook->queue = json_array();
	return bytes < QUEUE_BYTES && !json_array_append(hook->queue, event);
}

void hook__put_first(struct hook *hook, json_t *events)
{
	if (!json_array_size(events))
		return;
	json_array_extend(events, hook->queue);
	json_decref(hook->queue);
	hook->queue = json_incref(events);
}

size_t hook__backlog(const struct hook *hook)
{
	return json_array_size(hook->queue) + worker__backlog(hook->worker);
}

void hook__drain(struct hook *hook)
{
	hook__resume(hook);
	worker__drain(hook->worker, hook->timeout + 1);
	hook->command = NULL;
	json_decref(hook->queue);
	hook->queue = NULL;
}
