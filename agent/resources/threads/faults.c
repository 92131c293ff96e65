#include <math.h>
#include <string.h>

#include "agent/core/findings/waiters.h"
#include "agent/core/findings/wording.h"
#include "agent/resources/threads/wait.h"

#define CROWD 4
#define LONG_SECONDS 5
#define VERY_LONG_SECONDS 30

static enum severity severity_of_queue(float waiters, float longest)
{
	if ((waiters >= CROWD && longest >= 1) || (waiters > 1 && longest >= VERY_LONG_SECONDS))
		return SEVERITY_HIGH;
	return waiters > 1 || longest >= LONG_SECONDS ? SEVERITY_MEDIUM : SEVERITY_LOW;
}

static float lock_wait_rule(const float *features)
{
	return any_of(features[FEATURE_lock_waiters]);
}

static float fs_wait_rule(const float *features)
{
	return any_of(features[FEATURE_fs_waiters]);
}

/* "thread flusher 812 of api 800, which is sleeping" */
static void describe_holder(char *out, size_t size, const struct sample *sample,
			    const struct thread *waiter)
{
	const struct thread *holder = sample__thread(sample, waiter->holder_tid);
	char thread[48] = "";

	if (waiter->holder_tid != waiter->holder.pid && holder)
		snprintf(thread, sizeof(thread), "thread %s %d of ", holder->comm, holder->tid);
	/* One that now waits here itself has just passed the lock on. */
	if (!holder || (holder->fault == waiter->fault && holder->place == waiter->place &&
			!holder->deadlocked))
		snprintf(out, size, "%s %d", waiter->holder.comm, waiter->holder.pid);
	else if (*holder->on && strcmp(holder->on, THREAD_STOPPED) != 0)
		snprintf(out, size, "%s%s %d, which is %s (%.120s)", thread, waiter->holder.comm,
			 waiter->holder.pid, holder->doing, holder->on);
	else
		snprintf(out, size, "%s%s %d, which is %s", thread, waiter->holder.comm,
			 waiter->holder.pid, holder->doing);
}

static const char *why_no_holder(const struct thread *waiter)
{
	if (*waiter->remark && waiter->kind != WAIT_FILE_LOCK)
		return waiter->remark;
	if (waiter->kind == WAIT_MUTEX)
		return "the mutex records none that is alive";
	return waiter->kind == WAIT_FILE_LOCK ? "it was not found on this host"
					      : "readers hold it, and are not recorded";
}

static void advise_on_lock(const struct thread *waiter, struct finding *finding)
{
	const char *culprit = finding__culprit(finding, "its holder");

	if (!waiter || !waiter->holder.pid)
		ADVISE(finding,
		       "look for the thread of %s that does not wait: stalldx diagnose name %s",
		       finding__victim(finding, "the program"),
		       SHELL_WORD(finding__victim(finding, "COMM")));
	else if (waiter->kind == WAIT_FILE_LOCK)
		ADVISE(finding,
		       "let %s finish or stop it; see what keeps it: stalldx diagnose pid %d",
		       culprit, waiter->holder.pid);
	else
		ADVISE(finding,
		       "make %s do less while it holds the lock; see where: stalldx diagnose pid "
		       "%d",
		       culprit, waiter->holder.pid);
}

static void describe_lock_wait(const struct location *location, struct finding *finding)
{
	const struct thread *waiter = location__main_waiter(location, FAULT_lock_wait);
	float waiters = location__value(location, FEATURE_lock_waiters);
	float longest = location__value(location, FEATURE_lock_wait_longest);
	float deadlocked = location__value(location, FEATURE_lock_deadlocked);
	char holder[256], ending[300] = "";

	if (waiter && waiter->holder.pid) {
		describe_holder(holder, sizeof(holder), location->sample, waiter);
		snprintf(ending, sizeof(ending), "; it is held by %s", holder);
	} else if (waiter) {
		snprintf(ending, sizeof(ending), "; its owner is missing: %s",
			 why_no_holder(waiter));
	}
	finding->severity = deadlocked > 0 ? SEVERITY_HIGH : severity_of_queue(waiters, longest);
	SUMMARISE(finding, "%s%.0f %s waited up to %s for %s%s.",
		  deadlocked > 0 ? "There is a deadlock: " : "", waiters,
		  waiters > 1 ? "threads have" : "thread has", WITH_UNIT(longest * 1000, "ms"),
		  location__name(location, "a lock"), ending);
	if (deadlocked > 0)
		ADVISE(finding,
		       "a deadlock does not end by itself: keep the stacks and restart %s, then "
		       "make it take its locks in one order",
		       finding__culprit(finding, "the program"));
	else
		advise_on_lock(waiter, finding);
}

static void explain_fuse(const struct location *location, const struct thread *waiter,
			 struct finding *finding, char *cause, size_t size)
{
	const struct thread *daemon = sample__thread(location->sample, waiter->holder_tid);
	bool stopped = daemon && !strcmp(daemon->doing, THREAD_STOPPED);

	if (!daemon) {
		snprintf(cause, size, ": its FUSE daemon does not answer");
		ADVISE(finding,
		       "find the daemon that serves it (fuser /dev/fuse), and read its log");
		return;
	}
	snprintf(cause, size, ": its FUSE daemon, %s %d, is %s", daemon->process.comm,
		 daemon->process.pid,
		 stopped					   ? "stopped"
		 : daemon->idle || daemon->state == THREAD_RUNNING ? "slow to answer"
								   : daemon->doing);
	if (stopped) {
		finding->severity = SEVERITY_HIGH;
		ADVISE(finding, "let %s go on: kill -CONT %d", daemon->process.comm,
		       daemon->process.pid);
	} else {
		ADVISE(finding, "see what %s waits for: stalldx diagnose pid %d",
		       daemon->process.comm, daemon->process.pid);
	}
}

static void describe_fs_wait(const struct location *location, struct finding *finding)
{
	const struct thread *waiter = location__main_waiter(location, FAULT_fs_wait);
	float waiters = location__value(location, FEATURE_fs_waiters);
	float longest = location__value(location, FEATURE_fs_wait_longest);
	const char *mount = location__name(location, "a filesystem");
	char cause[128] = "";

	finding->severity = severity_of_queue(waiters, longest);
	if (!waiter) {
		ADVISE(finding,
		       "look for a frozen mount, a FUSE daemon or a file server that is slow");
	} else if (waiter->kind == WAIT_FROZEN) {
		finding->severity = SEVERITY_HIGH;
		snprintf(cause, sizeof(cause), ": it is frozen");
		ADVISE(finding, "if no snapshot is being taken, thaw it: fsfreeze -u %s",
		       SHELL_WORD(mount));
	} else if (waiter->kind == WAIT_FUSE) {
		explain_fuse(location, waiter, finding, cause, sizeof(cause));
	} else if (waiter->kind == WAIT_REMOTE) {
		snprintf(cause, sizeof(cause), ": its %.16s server is slow or does not answer",
			 *waiter->remark ? waiter->remark : "file");
		ADVISE(finding, "check the server of %s and the network to it (findmnt, dmesg)",
		       mount);
	} else {
		snprintf(cause, sizeof(cause),
			 ": its journal does not move, and no device is busy");
		ADVISE(finding, "read the kernel's log (dmesg) for the filesystem at %s", mount);
	}
	SUMMARISE(finding, "%.0f %s waited up to %s for %s%s.", waiters,
		  waiters > 1 ? "threads have" : "thread has", WITH_UNIT(longest * 1000, "ms"),
		  mount, cause);
}

const struct fault_info lock_wait_fault = {
	.name = "lock_wait",
	.meaning =
		"threads with work to do are blocked on a mutex, rwlock, file lock or kernel lock",
	.resource = RESOURCE_threads,
	.kind = KIND_WAIT,
	.rule = lock_wait_rule,
	.inputs = { MORE(lock_waiters), MORE(lock_wait_longest), MORE(lock_deadlocked) },
	/* Each when it holds up the lock's holder. */
	.causes = { "fs_wait", "cpu_throttle", "runqueue", "io_throttle", "disk_read", "disk_write",
		    "page_in", "cache_thrash", "cache_write" },
	.per_place = true,
	.describe = describe_lock_wait,
};

const struct fault_info fs_wait_fault = {
	.name = "fs_wait",
	.meaning = "tasks are stuck in a filesystem and no device explains it",
	.resource = RESOURCE_threads,
	.kind = KIND_WAIT,
	.rule = fs_wait_rule,
	.inputs = { MORE(fs_waiters), MORE(fs_wait_longest) },
	/* Each when it holds up the filesystem's daemon. */
	.causes = { "cpu_throttle", "io_throttle", "disk_read", "disk_write" },
	.per_place = true,
	.describe = describe_fs_wait,
};
