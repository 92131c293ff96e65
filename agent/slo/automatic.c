#include "agent/slo/automatic.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "util/text.h"

#define NAME_PREFIX "auto:"
#define FILE_PREFIX "slo-" NAME_PREFIX
#define SAMPLES_PER_INTERVAL 4
/* Sockets are looked at no more than about twice a second, however short a sample is. */
#define LOOK_SECONDS 0.5
/* An interval violates above both this many times the usual, and this much more than it. */
#define SLOW_FACTOR 3
#define SLOW_MARGIN_MS 5
/* A listener's usual is taught by all but faults, so here it may rise only this slowly. */
#define DOUBLING_SECONDS 3600
/* Seconds with traffic count up, and those without count down. */
#define BUSY_SECONDS 3
#define YIELDING_SECONDS 300
#define RETIRING_SECONDS 3600
#define CANDIDATES_MAX 64
#define FILES_KEPT (2 * AUTOMATIC_MAX)

/* Reads what was learned of a listener on a worker, since the disk may be stuck. */
struct admission {
	struct job job;
	struct automatic *automatic;
	struct objective objective;
	struct trainer *trainer;
	double usual_ms;
};

struct automatic {
	const struct trainers *trainers;
	size_t limit, count;
	double interval;
	bool admitting;
	struct followed {
		struct tracker *tracker;
		double idle, usual_ms;
		double counted_ms, counted_at;
	} followed[AUTOMATIC_MAX];
	struct candidate {
		uint32_t hash;
		float busy; /* 0 in a free one */
	} candidates[CANDIDATES_MAX];
};

static uint32_t hash_of(const char *listener)
{
	return crc32(0, (const unsigned char *)listener, strlen(listener));
}

/*
 * "80 (web)" becomes "auto:80@web". The name is also a file's, and one that has to lose more than
 * its slashes and blanks ends in a hash.
 */
static void name_objective(char name[OBJECTIVE_NAME_MAX], const char *listener)
{
	const char *home = strstr(listener, " (");
	int length = home ? snprintf(name, OBJECTIVE_NAME_MAX, NAME_PREFIX "%.*s@%.*s",
				     (int)(home - listener), listener, (int)strcspn(home + 2, ")"),
				     home + 2)
			  : snprintf(name, OBJECTIVE_NAME_MAX, NAME_PREFIX "%s", listener);
	int room = OBJECTIVE_NAME_MAX - (int)sizeof("-12345678");
	bool lossy = length >= OBJECTIVE_NAME_MAX;

	for (char *at = name; *at; at++) {
		if (isascii(*at) && (isalnum(*at) || strchr("_-.:@", *at)))
			continue;
		lossy |= *at != '/' && *at != ' ';
		*at = '_';
	}
	if (lossy)
		sprintf(name + (length < room ? length : room), "-%08x", hash_of(listener));
}

/* Listeners come and go for ever. Each admission adds at most two files: one is set aside. */
static bool remove_oldest_file(const char *directory)
{
	DIR *listing = opendir(directory);
	const struct dirent *entry;
	char oldest[NAME_MAX + 1];
	struct stat status;
	size_t count = 0;
	time_t written = 0;
	bool removed;

	if (!listing)
		return false;
	while ((entry = readdir(listing))) {
		if (strncmp(entry->d_name, FILE_PREFIX, strlen(FILE_PREFIX)) != 0 ||
		    fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    (count++ && status.st_mtime >= written))
			continue;
		written = status.st_mtime;
		text_copy(oldest, sizeof(oldest), entry->d_name);
	}
	removed = count > FILES_KEPT && !unlinkat(dirfd(listing), oldest, 0);
	closedir(listing);
	return removed;
}

static void load(struct job *job)
{
	struct admission *admission = (struct admission *)job;
	const struct trainers *trainers = admission->automatic->trainers;

	admission->trainer = trainer__open(trainers, &admission->objective);
	while (remove_oldest_file(trainers->directory))
		;
}

static void start_following(struct job *job)
{
	struct admission *admission = (struct admission *)job;
	struct automatic *automatic = admission->automatic;
	struct tracker *tracker = tracker__open(NULL, &admission->objective, admission->trainer);

	if (tracker && automatic->count < automatic->limit &&
	    tracker->objective.interval == automatic->interval)
		automatic->followed[automatic->count++] =
			(struct followed){ .tracker = tracker, .usual_ms = admission->usual_ms };
	else
		tracker__close(tracker);
	automatic->admitting = false;
	free(admission);
}

static void retire(struct automatic *automatic, size_t index)
{
	struct followed *followed = &automatic->followed[index];

	tracker__close(followed->tracker);
	memmove(followed, followed + 1, (--automatic->count - index) * sizeof(*followed));
}

static bool make_room(struct automatic *automatic)
{
	size_t idlest = 0;

	if (automatic->count < automatic->limit)
		return true;
	for (size_t i = 1; i < automatic->count; i++)
		if (automatic->followed[i].idle > automatic->followed[idlest].idle)
			idlest = i;
	if (automatic->followed[idlest].idle < YIELDING_SECONDS)
		return false;
	retire(automatic, idlest);
	return true;
}

static double threshold_for(double usual_ms)
{
	return fmax(SLOW_FACTOR * usual_ms, usual_ms + SLOW_MARGIN_MS);
}

static void admit(struct automatic *automatic, const char *listener, double usual_ms)
{
	struct admission *admission = calloc(1, sizeof(*admission));

	if (!admission)
		return;
	admission->job = (struct job){ .run = load, .finish = start_following };
	admission->automatic = automatic;
	admission->usual_ms = usual_ms;
	admission->objective.kind = FEED_SOCKETS;
	admission->objective.interval = automatic->interval;
	admission->objective.limits.threshold_ms = threshold_for(usual_ms);
	name_objective(admission->objective.name, listener);
	text_copy(admission->objective.target, sizeof(admission->objective.target), listener);
	automatic->admitting = !worker__submit(automatic->trainers->writer, &admission->job);
	if (!automatic->admitting)
		free(admission);
}

static struct followed *find_followed(struct automatic *automatic, const char *listener)
{
	for (size_t i = 0; i < automatic->count; i++)
		if (!strcmp(automatic->followed[i].tracker->objective.target, listener))
			return &automatic->followed[i];
	return NULL;
}

static bool is_name_taken(const struct automatic *automatic, const char *listener)
{
	char name[OBJECTIVE_NAME_MAX];

	name_objective(name, listener);
	for (size_t i = 0; i < automatic->count; i++)
		if (!strcasecmp(automatic->followed[i].tracker->objective.name, name))
			return true;
	return false;
}

/* Notes a sample's traffic, from which its length is taken again for every candidate. */
static bool has_been_busy(struct automatic *automatic, const char *listener, double elapsed)
{
	uint32_t hash = hash_of(listener);
	struct candidate *found = NULL;

	for (struct candidate *each = automatic->candidates;
	     each < automatic->candidates + CANDIDATES_MAX; each++)
		if (each->hash == hash || (!found && !each->busy))
			found = each;
	if (!found)
		return false;
	found->hash = hash;
	found->busy = fmin(found->busy, BUSY_SECONDS) + 2 * elapsed;
	return found->busy >= BUSY_SECONDS + 2 * elapsed - 1e-3;
}

static void take_response(struct followed *followed, const struct sample *sample,
			  const struct reading *reading)
{
	double usual_ms = sample__reading(sample, reading->place, FEATURE_response_usual);
	struct request request = { .time = NAN, .ms = reading->value, .weight = 1 };

	followed->idle -= 2 * sample->elapsed;
	followed->usual_ms =
		fmin(usual_ms, followed->usual_ms * exp2(sample->elapsed / DOUBLING_SECONDS));
	followed->tracker->objective.limits.threshold_ms = threshold_for(followed->usual_ms);
	/* Short samples repeat the last look, which would blur it into the next interval. */
	if (request.ms == followed->counted_ms &&
	    fabs(sample->time - followed->counted_at) < LOOK_SECONDS)
		return;
	followed->counted_ms = request.ms;
	followed->counted_at = sample->time;
	interval_queue__add_request(&followed->tracker->queue, &request);
}

/* Returns the place of the busy listener with most requests that has no objective, if any. */
static int take_responses(struct automatic *automatic, const struct sample *sample)
{
	int busiest = NO_PLACE;
	double most = -1;

	for (const struct reading *reading = sample->readings;
	     reading < sample->readings + sample->reading_count; reading++) {
		struct followed *followed;
		const char *listener;
		double waiting;

		if (reading->feature != FEATURE_response_time || reading->place == NO_PLACE ||
		    sample->places[reading->place].kind != PLACE_LISTENER ||
		    !isfinite(reading->value))
			continue;
		listener = sample->places[reading->place].name;
		followed = find_followed(automatic, listener);
		if (followed)
			take_response(followed, sample, reading);
		if (followed || !has_been_busy(automatic, listener, sample->elapsed) ||
		    isnan(sample__reading(sample, reading->place, FEATURE_response_usual)) ||
		    is_name_taken(automatic, listener))
			continue;
		waiting =
			fmax(sample__reading(sample, reading->place, FEATURE_requests_waiting), 0);
		if (waiting > most) {
			most = waiting;
			busiest = reading->place;
		}
	}
	return busiest;
}

void automatic__observe(struct automatic *automatic, struct record *record)
{
	const struct sample *sample = &record->sample;
	int newcomer;

	if (!automatic->limit)
		return;
	newcomer = take_responses(automatic, sample);
	for (size_t i = 0; i < CANDIDATES_MAX; i++)
		automatic->candidates[i].busy =
			fmax(automatic->candidates[i].busy - sample->elapsed, 0);
	for (size_t i = automatic->count; i--;) {
		struct followed *followed = &automatic->followed[i];

		followed->idle = fmax(followed->idle + sample->elapsed, 0);
		tracker__observe(followed->tracker, record);
		if (followed->idle > RETIRING_SECONDS)
			retire(automatic, i);
	}
	if (newcomer != NO_PLACE && !automatic->admitting && make_room(automatic))
		admit(automatic, sample->places[newcomer].name,
		      sample__reading(sample, newcomer, FEATURE_response_usual));
}

void automatic__configure(struct automatic *automatic, size_t limit, double sample_interval)
{
	double interval = SAMPLES_PER_INTERVAL * fmax(sample_interval, LOOK_SECONDS);

	while (automatic->count > (interval == automatic->interval ? limit : 0))
		retire(automatic, automatic->count - 1);
	automatic->limit = limit;
	automatic->interval = interval;
}

size_t automatic__trackers(const struct automatic *automatic, struct tracker **trackers)
{
	for (size_t i = 0; i < automatic->count; i++)
		trackers[i] = automatic->followed[i].tracker;
	return automatic->count;
}

struct automatic *automatic__open(const struct trainers *trainers)
{
	struct automatic *automatic = calloc(1, sizeof(*automatic));

	if (automatic)
		automatic->trainers = trainers;
	return automatic;
}

void automatic__close(struct automatic *automatic)
{
	free(automatic);
}
