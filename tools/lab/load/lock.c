/*
 * mutex     take the process's one mutex. After SIGUSR1 a thread of its own sleeps with it for
 *           hold=MICROSECONDS, again and again; with turns=1 each thread does so in its turn
 * lockfile  take file=F by flock, or by fcntl with posix=1, and keep it for hold=MICROSECONDS
 * pool      hand a job to idle=N threads, of which half wait on a condition and half on a semaphore
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/file.h>
#include <unistd.h>

#include "tools/lab/load/load.h"

#define WORK_STEPS 10000
/* A mutex is not fair, so its waiters get it only if the holder stays away for a moment. */
#define AWAY_US 1000

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static sigset_t trigger;
static atomic_bool in_turns;
static long hold_us, posix;
static int file;

/* Drills look for this name in the holder's stack. */
static __attribute__((noinline)) void refresh_under_lock(void)
{
	pthread_mutex_lock(&mutex);
	usleep(hold_us);
	pthread_mutex_unlock(&mutex);
}

static void *refresh_when_told(void *unused)
{
	int number;

	sigwait(&trigger, &number);
	in_turns = setting("turns", 0);
	while (!in_turns) {
		refresh_under_lock();
		usleep(AWAY_US);
	}
	return unused;
}

static void start_refresher(void)
{
	hold_us = setting("hold", 0);
	sigemptyset(&trigger);
	sigaddset(&trigger, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &trigger, NULL);
	start_threads(1, refresh_when_told);
}

static void take_mutex(void)
{
	if (in_turns) {
		refresh_under_lock();
		return;
	}
	pthread_mutex_lock(&mutex);
	compute(WORK_STEPS);
	pthread_mutex_unlock(&mutex);
}

static void open_lock_file(void)
{
	hold_us = setting("hold", 0);
	posix = setting("posix", 0);
	file = open(setting_text("file"), O_RDWR | O_CREAT, 0600);
	require(file >= 0, "file");
}

static void take_lock_file(void)
{
	require(!(posix ? lockf(file, F_LOCK, 0) : flock(file, LOCK_EX)), "lock");
	compute(WORK_STEPS);
	if (hold_us)
		usleep(hold_us);
	require(!(posix ? lockf(file, F_ULOCK, 0) : flock(file, LOCK_UN)), "unlock");
}

static _Noreturn void *await_condition(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&mutex);
	for (;;)
		pthread_cond_wait(&condition, &mutex);
}

static void *await_semaphore(void *unused)
{
	while (!sem_wait(&semaphore))
		compute(WORK_STEPS);
	return unused;
}

static void start_pool(void)
{
	sem_init(&semaphore, 0, 0);
	start_threads(setting("idle", 2) / 2, await_condition);
	start_threads(setting("idle", 2) / 2, await_semaphore);
}

static void hand_out_job(void)
{
	pthread_cond_signal(&condition);
	sem_post(&semaphore);
}

const struct work lock_works[] = {
	{ "mutex", start_refresher, take_mutex },
	{ "lockfile", open_lock_file, take_lock_file },
	{ "pool", start_pool, hand_out_job },
	{ 0 },
};
