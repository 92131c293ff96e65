#include "agent/core/collect/ahead.h"

#include <math.h>
#include <stdint.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "util/thread.h"

#define SHORTEST_LEAD_SECONDS 0.002
#define AHEAD_FROM_SECONDS 0.5

static void *serve(void *context)
{
	struct ahead *ahead = context;

	for (bool stopping = false; !stopping;) {
		uint64_t expirations;

		if (read(ahead->timer, &expirations, sizeof(expirations)) < 0)
			continue;
		pthread_mutex_lock(&ahead->lock);
		stopping = ahead->stopping;
		if (!stopping)
			ahead->work(ahead->context);
		pthread_mutex_unlock(&ahead->lock);
	}
	return NULL;
}

static bool start(struct ahead *ahead)
{
	ahead->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (ahead->timer < 0)
		return false;
	ahead->started = !thread_start(&ahead->thread, ahead->name, serve, ahead);
	if (!ahead->started)
		close(ahead->timer);
	return ahead->started;
}

static void schedule(struct ahead *ahead, double time)
{
	struct itimerspec once = { .it_value = { time, fmod(time, 1) * 1e9 } };

	if (ahead->started || start(ahead))
		timerfd_settime(ahead->timer, TFD_TIMER_ABSTIME, &once, NULL);
}

void ahead__schedule(struct ahead *ahead, double due, double interval, double takes)
{
	if (interval >= AHEAD_FROM_SECONDS)
		schedule(ahead,
			 due + interval -
				 fmin(SHORTEST_LEAD_SECONDS + 2 * takes, LONGEST_LEAD_SECONDS));
}

void ahead__stop(struct ahead *ahead)
{
	if (!ahead->started)
		return;
	pthread_mutex_lock(&ahead->lock);
	ahead->stopping = true;
	pthread_mutex_unlock(&ahead->lock);
	schedule(ahead, 1); /* long past */
	pthread_join(ahead->thread, NULL);
	close(ahead->timer);
}
