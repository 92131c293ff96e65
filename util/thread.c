#include "util/thread.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>

#include "util/duration.h"
#include "util/error.h"

#define STACK_BYTES (1 << 20)

/* Signals are the main thread's, but for the one by which libpsx drops every thread's rights. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context)
{
	pthread_attr_t attributes;
	sigset_t blocked;
	int code;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGSYS);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setsigmask_np(&attributes, &blocked);
	code = pthread_create(thread, &attributes, run, context);
	pthread_attr_destroy(&attributes);
	if (code)
		return error_set(code, "cannot start the %s thread: %s", name, strerror(code));
	pthread_setname_np(*thread, name);
	return 0;
}

bool thread_join(pthread_t thread, double seconds)
{
	double deadline = clock_seconds(CLOCK_MONOTONIC) + seconds;

	if (!pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC,
				  &(struct timespec){ deadline, fmod(deadline, 1) * 1e9 }))
		return true;
	pthread_detach(thread);
	return false;
}

void doorbell_ring(int fd)
{
	eventfd_write(fd, 1);
}

void doorbell_silence(int fd)
{
	eventfd_t rings;

	eventfd_read(fd, &rings);
}
