#include "agent/resources/filesystem/watcher.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/resources/filesystem/mounts.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"

#define MOUNTINFO "/proc/self/mountinfo"
#define PERIOD_MS 1000
/* A host that starts containers changes its mounts all the time. */
#define MOUNT_CHANGE_PAUSE_MS 200
#define PATIENCE_SECONDS 1
#define STUCK_SECONDS 5.0
#define STACK_BYTES (128 << 10)
/* Mounts below half full take turns, at most this many in a round. */
#define ROOMY_MOUNTS_PER_ROUND 64
/* Smaller filesystems hold a few fixed files, and are full by design. */
#define SMALLEST_BYTES (256 << 10)

struct watcher {
	pthread_t thread;
	int stop_event;
	FILE *mountinfo;
	struct mounts mounts;
	struct mount_usage *usages; /* one for each mount */
	size_t round;
	_Atomic double round_started_at; /* 0 between rounds */

	pthread_mutex_t lock;
	pthread_cond_t published;
	struct survey survey;
	char measuring[PLACE_NAME_MAX];
	bool surveyed, unread;
};

float mount_usage__fullness(const struct mount_usage *usage)
{
	return fmaxf(usage->space_used, usage->inodes_used);
}

static void measure(struct watcher *watcher, const char *path, struct mount_usage *usage)
{
	double now = clock_seconds(CLOCK_MONOTONIC), used, available;
	struct statvfs status;

	pthread_mutex_lock(&watcher->lock);
	text_copy(watcher->measuring, sizeof(watcher->measuring), path);
	pthread_mutex_unlock(&watcher->lock);
	usage->error = statvfs(path, &status) ? errno : 0;
	if (usage->error || (double)status.f_blocks * status.f_frsize < SMALLEST_BYTES) {
		usage->measured_at = 0;
		return;
	}
	used = ((double)status.f_blocks - status.f_bfree) * status.f_frsize;
	available = (double)status.f_bavail * status.f_frsize;
	usage->fill_rate =
		usage->measured_at ? (used - usage->bytes_used) / (now - usage->measured_at) : NAN;
	usage->space_used = available > 0 ? used / (used + available) : 1;
	usage->inodes_used = status.f_files ? 1 - (double)status.f_ffree / status.f_files : NAN;
	usage->bytes_used = used;
	usage->bytes_free = available;
	usage->measured_at = now;
}

static void keep_if_fuller(struct survey *survey, const struct mount_usage *usage)
{
	struct mount_usage *emptiest = survey->mounts;

	if (survey->count < SURVEY_MOUNTS) {
		survey->mounts[survey->count++] = *usage;
		return;
	}
	for (size_t i = 1; i < SURVEY_MOUNTS; i++)
		if (mount_usage__fullness(&survey->mounts[i]) < mount_usage__fullness(emptiest))
			emptiest = &survey->mounts[i];
	if (mount_usage__fullness(usage) > mount_usage__fullness(emptiest))
		*emptiest = *usage;
}

static void describe_blind_spot(const struct watcher *watcher, size_t count, struct survey *survey)
{
	survey->blind_spot[0] = '\0';
	if (watcher->mounts.fuse_path)
		snprintf(survey->blind_spot, sizeof(survey->blind_spot),
			 "FUSE filesystems are not measured, since they can hang: run df on %.90s",
			 watcher->mounts.fuse_path);
	for (const struct mount_usage *usage = watcher->usages; count--; usage++)
		/* A path that is gone was unmounted after it was listed. */
		if (usage->error && usage->error != ENOENT)
			snprintf(survey->blind_spot, sizeof(survey->blind_spot),
				 "cannot measure %.80s: %s", usage->path,
				 usage->error == EACCES ? "run as root, or with CAP_DAC_READ_SEARCH"
							: strerror(usage->error));
}

static void make_survey(struct watcher *watcher)
{
	size_t count = watcher->usages ? watcher->mounts.count : 0;
	size_t turns = 1 + count / ROOMY_MOUNTS_PER_ROUND;

	watcher->round++;
	watcher->round_started_at = clock_seconds(CLOCK_MONOTONIC);
	for (size_t i = 0; i < count; i++) {
		struct mount_usage *usage = &watcher->usages[i];

		if (!usage->measured_at || mount_usage__fullness(usage) >= 0.5 ||
		    (i + watcher->round) % turns == 0)
			measure(watcher, watcher->mounts.items[i].path, usage);
	}
	watcher->round_started_at = 0;

	pthread_mutex_lock(&watcher->lock);
	watcher->survey.count = 0;
	watcher->survey.has_zfs = watcher->mounts.has_zfs;
	describe_blind_spot(watcher, count, &watcher->survey);
	for (size_t i = 0; i < count; i++)
		if (watcher->usages[i].measured_at)
			keep_if_fuller(&watcher->survey, &watcher->usages[i]);
	watcher->surveyed = watcher->unread = true;
	pthread_cond_signal(&watcher->published);
	pthread_mutex_unlock(&watcher->lock);
}

static void list_mounts(struct watcher *watcher)
{
	free(watcher->usages);
	watcher->usages = NULL;
	rewind(watcher->mountinfo);
	if (mounts__read(&watcher->mounts, watcher->mountinfo))
		return;
	watcher->usages = calloc(watcher->mounts.count + 1, sizeof(*watcher->usages));
	for (size_t i = 0; watcher->usages && i < watcher->mounts.count; i++) {
		watcher->usages[i].device = watcher->mounts.items[i].device;
		text_copy(watcher->usages[i].path, PLACE_NAME_MAX, watcher->mounts.items[i].path);
	}
}

static void *watch(void *argument)
{
	struct watcher *watcher = argument;
	struct pollfd events[] = { { watcher->stop_event, POLLIN, 0 },
				   { fileno(watcher->mountinfo), POLLPRI, 0 } };

	while (!events[0].revents) {
		bool relist = events[1].revents || !watcher->usages;

		if (relist)
			list_mounts(watcher);
		make_survey(watcher);
		if (relist)
			poll(events, 1, MOUNT_CHANGE_PAUSE_MS);
		poll(events, 2, relist ? PERIOD_MS - MOUNT_CHANGE_PAUSE_MS : PERIOD_MS);
	}
	return NULL;
}

static void release(struct watcher *watcher)
{
	if (watcher->mountinfo)
		fclose(watcher->mountinfo);
	if (watcher->stop_event >= 0)
		close(watcher->stop_event);
	mounts__release(&watcher->mounts);
	free(watcher->usages);
	free(watcher);
}

static struct timespec patience(void)
{
	struct timespec deadline;

	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += PATIENCE_SECONDS;
	return deadline;
}

/* Signals are for the thread that started us, but for the one with which libpsx reaches all. */
static int start_thread(struct watcher *watcher)
{
	pthread_attr_t attributes;
	sigset_t all;
	int err;

	sigfillset(&all);
	sigdelset(&all, SIGSYS);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setsigmask_np(&attributes, &all);
	err = pthread_create(&watcher->thread, &attributes, watch, watcher);
	pthread_attr_destroy(&attributes);
	return err ? error_set(err, "cannot start a thread: %s", strerror(err)) : 0;
}

static int start(struct watcher *watcher)
{
	struct timespec deadline = patience();
	int err;

	watcher->stop_event = eventfd(0, EFD_CLOEXEC);
	watcher->mountinfo = fopen(MOUNTINFO, "re");
	if (watcher->stop_event < 0 || !watcher->mountinfo)
		return error_from_errno("cannot watch " MOUNTINFO);
	pthread_mutex_init(&watcher->lock, NULL);
	pthread_cond_init(&watcher->published, NULL);
	err = start_thread(watcher);
	if (err)
		return err;
	pthread_mutex_lock(&watcher->lock);
	while (!watcher->surveyed && !err)
		err = pthread_cond_clockwait(&watcher->published, &watcher->lock, CLOCK_MONOTONIC,
					     &deadline);
	pthread_mutex_unlock(&watcher->lock);
	return 0;
}

struct watcher *watcher__start(void)
{
	struct watcher *watcher = calloc(1, sizeof(*watcher));
	int err = watcher ? start(watcher) : error_no_memory();

	if (!err)
		return watcher;
	if (watcher)
		release(watcher);
	errno = -err;
	return NULL;
}

void watcher__stop(struct watcher *watcher)
{
	struct timespec deadline = patience();

	if (!watcher)
		return;
	eventfd_write(watcher->stop_event, 1);
	/* A thread that is stuck in the kernel keeps its memory, for it may yet come back. */
	if (pthread_clockjoin_np(watcher->thread, NULL, CLOCK_MONOTONIC, &deadline))
		pthread_detach(watcher->thread);
	else
		release(watcher);
}

int watcher__latest(struct watcher *watcher, struct survey *survey)
{
	double started_at = watcher->round_started_at;
	int err = 0;

	if (pthread_mutex_trylock(&watcher->lock))
		return 0;
	if (!watcher->surveyed ||
	    (started_at && clock_seconds(CLOCK_MONOTONIC) - started_at > STUCK_SECONDS))
		err = error_set(ETIMEDOUT, "the filesystem at %s does not answer",
				watcher->measuring);
	else if (watcher->unread)
		memcpy(survey, &watcher->survey,
		       offsetof(struct survey, mounts) +
			       watcher->survey.count * sizeof(*survey->mounts));
	watcher->unread &= err != 0;
	pthread_mutex_unlock(&watcher->lock);
	return err;
}
