#include "agent/daemon/tasks/hook.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/daemon/log.h"
#include "agent/daemon/process/privileges.h"
#include "model/base/duration.h"
#include "model/base/error.h"

#define BACKLOG_MAX 32
#define POLL_MILLISECONDS 20

struct hook_run {
	struct job job;
	struct hook *hook;
	char **words;
	char *input;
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

/* In a process group of its own, so that the time limit reaches what it starts. */
static int spawn(char **words, int input, pid_t *pid)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int code;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETPGROUP);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
	code = posix_spawnp(pid, words[0], &files, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return code ? error_set(code, "cannot be run: %s", strerror(code)) : 0;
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
	if (dprintf(input, "%s\n", run->input) < 0 || lseek(input, 0, SEEK_SET))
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

static void finish_job(struct job *job)
{
	struct hook_run *run = (struct hook_run *)job;

	run->hook->runs++;
	run->hook->failures += run->failed;
	free(run->words);
	free(run->input);
	free(run);
}

void hook__run(struct hook *hook, const char *command, double timeout, const json_t *input)
{
	struct hook_run *run = malloc(sizeof(*run));

	if (!run) {
		hook->failures++;
		return;
	}
	*run = (struct hook_run){ .job = { run_job, finish_job, NULL },
				  .hook = hook,
				  .words = hook_split(command),
				  .input = json_dumps(input, JSON_OUTPUT | JSON_COMPACT),
				  .timeout = timeout,
				  .failed = true };
	if (run->words && run->input && worker__backlog(hook->worker) < BACKLOG_MAX &&
	    !worker__submit(hook->worker, &run->job))
		return;
	log_warning("the hook was skipped, with %zu runs waiting", worker__backlog(hook->worker));
	finish_job(&run->job);
}
