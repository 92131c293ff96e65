#include "agent/core/names/lookups.h"

#include <math.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"
#include "util/thread.h"

#define STOP_SECONDS 0.2

/*
 * The state says which thread may write an entry, since a lock could be held by one that is
 * starved. ASKED plus a lane gives `fetched` and `found` to that lane.
 */
enum entry_state {
	SETTLED,
	FETCHED,
	ASKED
};

struct entry {
	atomic_uint state;
	bool found, is_new;
	double asked_at, used_at;
	struct question question;
	char fetched[WHOLE_CGROUP_MAX], answer[WHOLE_CGROUP_MAX];
};

struct lane {
	struct lookups *lookups;
	pthread_t thread;
	bool started;
	sem_t asked;
};

struct lookups {
	const char *root;
	atomic_bool stopping;
	struct lane lanes[LANE_COUNT];
	sem_t fetched;
	atomic_size_t count;
	struct entry entries[LOOKUPS_MAX];
};

static bool is_waiting_in(const struct entry *entry, enum lookup_lane lane)
{
	return entry->state == ASKED + lane;
}

static void fetch_all(struct lookups *lookups, enum lookup_lane lane)
{
	for (size_t i = 0; i < lookups->count && !lookups->stopping; i++) {
		struct entry *entry = &lookups->entries[i];

		if (!is_waiting_in(entry, lane))
			continue;
		entry->found =
			entry->question.fetch(lookups->root, &entry->question, entry->fetched);
		entry->state = FETCHED;
		sem_post(&lookups->fetched);
	}
}

static void *serve(void *context)
{
	struct lane *lane = context;
	struct lookups *lookups = lane->lookups;

	while (!lookups->stopping)
		if (!sem_wait(&lane->asked))
			fetch_all(lookups, lane - lookups->lanes);
	return NULL;
}

struct lookups *lookups__open(const char *root)
{
	struct lookups *lookups = calloc(1, sizeof(*lookups));
	int err = 0;

	if (!lookups) {
		error_no_memory();
		return NULL;
	}
	lookups->root = root;
	sem_init(&lookups->fetched, 0, 0);
	for (struct lane *lane = lookups->lanes; !err && lane < lookups->lanes + LANE_COUNT;
	     lane++) {
		lane->lookups = lookups;
		sem_init(&lane->asked, 0, 0);
		err = thread_start(&lane->thread, "names", serve, lane);
		lane->started = !err;
	}
	if (!err)
		return lookups;
	lookups__close(lookups);
	errno = -err;
	return NULL;
}

void lookups__close(struct lookups *lookups)
{
	bool ended = true;

	if (!lookups)
		return;
	lookups->stopping = true;
	for (struct lane *lane = lookups->lanes; lane < lookups->lanes + LANE_COUNT; lane++) {
		if (!lane->started)
			continue;
		sem_post(&lane->asked);
		ended &= thread_join(lane->thread, STOP_SECONDS);
	}
	/* A thread that is stuck keeps its memory, for it may yet come back. */
	if (ended)
		free(lookups);
}

static bool same_question(const struct question *a, const struct question *b)
{
	return a->fetch == b->fetch && a->id == b->id && !strcmp(a->text, b->text);
}

static struct entry *find(struct lookups *lookups, const struct question *question)
{
	for (size_t i = 0; i < lookups->count; i++)
		if (same_question(&lookups->entries[i].question, question))
			return &lookups->entries[i];
	return NULL;
}

/* A new entry or the one longest unused. A lane that hangs may not take them all. */
static struct entry *make_room(struct lookups *lookups, enum lookup_lane lane, double now)
{
	struct entry *oldest = NULL;
	size_t waiting = 0;

	for (size_t i = 0; i < lookups->count; i++) {
		struct entry *entry = &lookups->entries[i];

		waiting += is_waiting_in(entry, lane);
		if (entry->state < ASKED && entry->used_at < (oldest ? oldest->used_at : now))
			oldest = entry;
	}
	if (waiting >= LOOKUPS_MAX / LANE_COUNT)
		return NULL;
	return lookups->count < LOOKUPS_MAX ? &lookups->entries[lookups->count++] : oldest;
}

static void submit(struct lookups *lookups, struct entry *entry, bool is_new, double now)
{
	if (is_new)
		*entry->answer = '\0';
	entry->is_new = is_new;
	entry->asked_at = now;
	entry->state = ASKED + entry->question.lane;
	sem_post(&lookups->lanes[entry->question.lane].asked);
}

static bool settle(struct entry *entry)
{
	if (entry->state != FETCHED)
		return false;
	if (entry->found)
		text_copy(entry->answer, sizeof(entry->answer), entry->fetched);
	entry->state = SETTLED;
	return true;
}

const char *lookups__ask(struct lookups *lookups, const struct question *question, double now)
{
	struct entry *entry = find(lookups, question);

	if (entry) {
		if (entry->state < ASKED && now - entry->used_at > LOOKUP_EXPIRY_SECONDS)
			submit(lookups, entry, true, now);
		else if (entry->state == SETTLED && now - entry->asked_at >= LOOKUP_REFRESH_SECONDS)
			submit(lookups, entry, false, now);
	} else {
		entry = make_room(lookups, question->lane, now);
		if (!entry)
			return "";
		entry->question = *question;
		submit(lookups, entry, true, now);
	}
	entry->used_at = now;
	return entry->answer;
}

static bool is_worth_waiting_for(const struct lookups *lookups, enum lookup_lane lane, double now)
{
	bool expected = false;

	for (size_t i = 0; i < lookups->count; i++) {
		const struct entry *entry = &lookups->entries[i];

		if (!is_waiting_in(entry, lane))
			continue;
		if (entry->asked_at < now)
			return false;
		expected |= entry->is_new;
	}
	return expected;
}

static bool settle_all(struct lookups *lookups)
{
	bool any = false;

	for (size_t i = 0; i < lookups->count; i++)
		any |= settle(&lookups->entries[i]);
	return any;
}

bool lookups__wait(struct lookups *lookups, double now, double deadline)
{
	struct timespec until = { deadline, fmod(deadline, 1) * 1e9 };

	/* The posts for answers that nobody waited for would pile up. */
	while (!sem_trywait(&lookups->fetched))
		;
	for (;;) {
		/* In this order, so that an answer that comes in between is not missed. */
		bool expected = is_worth_waiting_for(lookups, LANE_HOST, now) ||
				is_worth_waiting_for(lookups, LANE_USERS, now);

		if (settle_all(lookups))
			return true;
		if (!expected ||
		    (sem_clockwait(&lookups->fetched, CLOCK_MONOTONIC, &until) && errno != EINTR))
			return false;
	}
}
