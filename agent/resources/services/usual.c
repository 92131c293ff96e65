#include "agent/resources/services/usual.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#include "util/array.h"

/* A request is slow from so many times the usual response time, and no sooner than this. */
#define SLOW_FACTOR 10
#define SLOW_FROM_MS 100.0F
#define LONE_SLOW_FROM_MS 400
#define LINGERING_FROM_MS 2000.0F
#define UNREAD_FROM_MS 2000
/* A connection that was this old when we first found it unread has been forgotten by both sides. */
#define FORGOTTEN_FROM_MS 600e3F
/* No wait weighs more in a response time. */
#define LONGEST_COUNTED_MS 100e3F
#define CROWD 3
#define PARKED_SLACK 1.5F
#define PILE_FROM 16
#define PILE_PER_PROMPT 8
#define FAILURES_PER_SECOND 3
#define QUEUE_COUNTED 4096

#define LEARNING_SECONDS 8
#define LEARNING_LOOKS 5 /* with traffic, of the last eight */
#define WORKING_LOOKS 3
/* More parked connections are usual once they have lasted this long, and done no harm. */
#define STEADY_SECONDS 10
#define CALM_SECONDS 10
#define RECENT_SECONDS 60.0F
#define RESPONSE_MEMORY_SECONDS 3600.0F
#define PARKED_MEMORY_SECONDS (6 * 3600.0F)
/* After being slow for this long, a service is learned anew. Calm time wears the count down. */
#define PATIENCE_SECONDS 7200
#define LONE_PATIENCE_SECONDS 600
#define FORGIVING_RATE 0.05F

#define MEDIAN(tracker, count) median_at(tracker, offsetof(struct census, count))

bool judgement__is_fault(const struct judgement *judgement)
{
	return judgement->late || judgement->hanging || judgement->failed_per_second > 0;
}

static float limit_ms(const struct tracker *tracker)
{
	return fmaxf(SLOW_FACTOR * tracker->usual.response_ms, SLOW_FROM_MS);
}

static bool count_duration(struct tracker *tracker, float ms)
{
	struct census *census = &tracker->census;
	float limit = limit_ms(tracker);

	census->lingering += ms >= fminf(limit, LINGERING_FROM_MS);
	if (ms < limit)
		return false;
	census->slow++;
	census->newly_slow += ms < limit + WINDOW_MS;
	census->longest_ms = fmaxf(census->longest_ms, ms);
	return true;
}

bool tracker__count_answer(struct tracker *tracker, float took_ms, bool reused)
{
	struct census *census = &tracker->census;
	bool slow = count_duration(tracker, took_ms);

	census->answered++;
	census->answered_ms += took_ms;
	census->prompt_reused += reused && !slow;
	census->resting += reused && !slow;
	return slow;
}

bool tracker__count_wait(struct tracker *tracker, float waited_ms, bool reused)
{
	struct census *census = &tracker->census;

	census->waiting++;
	census->longest_ms = fmaxf(census->longest_ms, waited_ms);
	census->prompt_reused += reused && waited_ms < limit_ms(tracker) / 4;
	/* A look falls, on average, in the middle of a wait. */
	if (waited_ms < WINDOW_MS) {
		census->young++;
		census->young_ms += 2 * waited_ms;
	} else {
		census->old++;
		census->old_ms += fminf(waited_ms + WINDOW_MS, LONGEST_COUNTED_MS);
	}
	return count_duration(tracker, waited_ms);
}

static bool is_forgotten(const struct tracker *tracker, float waited_ms)
{
	return waited_ms >= FORGOTTEN_FROM_MS && !tracker->judgement.unread;
}

bool tracker__count_unread(struct tracker *tracker, float waited_ms, bool surely)
{
	if (waited_ms < UNREAD_FROM_MS || is_forgotten(tracker, waited_ms))
		return false;
	tracker->census.unread++;
	tracker->census.surely_unread += surely;
	return true;
}

/* Only the two ends of a queue are known. The rest are taken to have come at an even rate. */
bool tracker__count_queue(struct tracker *tracker, unsigned count, float oldest_ms, float newest_ms,
			  bool full, bool surely)
{
	struct census *census = &tracker->census;
	bool slow = false;

	census->queued += count;
	if (is_forgotten(tracker, newest_ms))
		return false;
	for (unsigned i = 0; i < count && i < QUEUE_COUNTED; i++)
		slow |= tracker__count_wait(
			tracker, oldest_ms - (oldest_ms - newest_ms) * i / fmaxf(count - 1, 1),
			false);
	if (oldest_ms < (full ? SLOW_FROM_MS : UNREAD_FROM_MS))
		return slow;
	census->unread += count;
	census->surely_unread += surely;
	return true;
}

static float median_at(const struct tracker *tracker, size_t offset)
{
	double values[LOOKS_KEPT], sum = 0;

	for (int i = 0; i < LOOKS_KEPT; i++)
		sum += values[i] = *(const unsigned *)((const char *)&tracker->past[i] + offset);
	if (sum > 0)
		array_sort(values, LOOKS_KEPT);
	return values[LOOKS_KEPT / 2];
}

static float beyond_parked(const struct tracker *tracker, float slow)
{
	return slow - PARKED_SLACK * tracker->usual.parked;
}

static bool has_fewer_closes(const struct tracker *tracker)
{
	const struct census *past = tracker->past;

	return past[0].closed + past[1].closed + past[2].closed <= tracker->usual.closed;
}

/* Late requests that come on top of the usual quick ones may be long polls, unless they pile up. */
static bool is_piling_up(const struct tracker *tracker, float excess)
{
	int rises = 0;

	for (int i = 1; i < LOOKS_KEPT; i++)
		rises += tracker->past[i - 1].slow > tracker->past[i].slow;
	return excess >= fmaxf(PILE_FROM, PILE_PER_PROMPT * MEDIAN(tracker, prompt_reused)) &&
	       (tracker->piles_up || rises == LOOKS_KEPT - 1) && tracker->usual.parked < CROWD;
}

/* Whether the slow requests have taken the place of quick ones. */
static bool displaces_as_crowd(const struct tracker *tracker, float excess)
{
	const struct usual *usual = &tracker->usual;
	float before = usual->prompt_reused, lost = before - MEDIAN(tracker, prompt_reused);

	if (before >= 1 && lost >= before / 4 && lost >= fminf(before, excess) / 2 &&
	    excess >= lost / 4)
		return true;
	/* Where a connection carries one request, a slow server closes as many as a quick one. */
	if (before >= 1 && usual->closed < before)
		return false;
	if (usual->parked >= CROWD)
		return usual->closed >= 0.5F && has_fewer_closes(tracker);
	return MEDIAN(tracker, newly_slow) > 0 || has_fewer_closes(tracker);
}

/*
 * One or two must have been all of the traffic. And they must have been at rest between requests:
 * a client that always speaks last may be a replica, whose stream has merely paused.
 */
static bool displaces_alone(const struct tracker *tracker, float excess)
{
	const struct usual *usual = &tracker->usual;

	if (tracker->past[0].longest_ms < LONE_SLOW_FROM_MS && !tracker->judgement.late)
		return false;
	if (usual->prompt_reused < 0.5F)
		return usual->closed >= 0.5F && has_fewer_closes(tracker);
	return usual->resting >= usual->prompt_reused / 2 &&
	       excess >= 0.75F * usual->prompt_reused && !MEDIAN(tracker, prompt_reused);
}

static unsigned count_late(struct tracker *tracker)
{
	float excess = roundf(beyond_parked(tracker, MEDIAN(tracker, slow)));
	bool is_crowd = excess >= CROWD;

	tracker->piles_up = is_piling_up(tracker, excess);
	if (!tracker->usual.known || excess < 1)
		return 0;
	if (!(is_crowd ? tracker->piles_up || displaces_as_crowd(tracker, excess)
		       : displaces_alone(tracker, excess)))
		return 0;
	return fmaxf(roundf(tracker->past[0].slow - tracker->usual.parked), excess);
}

/* A few of these mean little beside many that get through. */
static unsigned count_if_plain(const struct census *now, unsigned count, bool one_is_enough)
{
	if (count >= CROWD)
		return 4 * count >= now->prompt_reused ? count : 0;
	return one_is_enough && !now->prompt_reused && !now->closed ? count : 0;
}

static float failure_rate(const struct tracker *tracker, float seconds)
{
	const struct census *past = tracker->past;
	float rate = past[0].failed / seconds;

	if (past[0].failed < past[0].prompt_reused + past[0].closed)
		return 0;
	if (tracker->usual.has_worked)
		return past[1].failed || past[2].failed ? rate : 0;
	return fminf(past[0].failed, past[1].failed) >= FAILURES_PER_SECOND * seconds ? rate : 0;
}

/* Old waits are left out while answers flow beside them, unless they are a fault. */
static float response_time(const struct tracker *tracker, bool faulty)
{
	const struct census *now = tracker->past;
	const struct usual *usual = &tracker->usual;
	float sum = now->answered_ms + now->young_ms, count = now->answered + now->young;
	bool stalls = beyond_parked(tracker, now->slow) >= 0.5F && tracker->usual.known &&
		      now->prompt_reused <= usual->prompt_reused / 2;
	bool takes_long = !now->answered && now->old >= now->young &&
			  (now->young || usual->response_ms >= WINDOW_MS / 4);

	if (faulty || stalls || (takes_long && tracker->traffic_looks)) {
		sum += now->old_ms;
		count += now->old;
	}
	/* Answers within one tick all read as 0. */
	return count > 0 ? (sum + tracker->tick_ms / 4) / count : NAN;
}

static void move_towards(float *mean, float value, float seconds, float memory)
{
	*mean += (value - *mean) * fminf(seconds / memory, 1);
}

static void learn_traffic(struct tracker *tracker, float seconds)
{
	struct usual *usual = &tracker->usual;
	const struct census *now = tracker->past;
	float response = tracker->judgement.response_ms, recent;

	usual->traffic_seconds = fminf(usual->traffic_seconds + seconds, 2 * PARKED_MEMORY_SECONDS);
	recent = fminf(usual->traffic_seconds, RECENT_SECONDS);
	move_towards(&usual->prompt_reused, now->prompt_reused, seconds, recent);
	move_towards(&usual->resting, now->resting, seconds, recent);
	move_towards(&usual->closed, now->closed, seconds, recent);
	if (usual->known)
		move_towards(&usual->parked, 0, seconds,
			     fmaxf(usual->traffic_seconds / 2, STEADY_SECONDS));
	if (!(now->answered + now->young) || (usual->known && response >= limit_ms(tracker)))
		return;
	usual->response_ms = usual->response_ms ?: response;
	usual->response_ms *=
		powf(response / usual->response_ms,
		     fminf(seconds / fminf(usual->traffic_seconds, RESPONSE_MEMORY_SECONDS), 1));
}

static void learn_parked(struct tracker *tracker, float seconds)
{
	struct usual *usual = &tracker->usual;
	float lingering = MEDIAN(tracker, lingering);

	if (!usual->known) {
		usual->parked = fmaxf(usual->parked, lingering);
		return;
	}
	tracker->steady_lingering = tracker->steady_seconds > 0
					    ? fminf(tracker->steady_lingering, lingering)
					    : lingering;
	tracker->steady_seconds += seconds;
	if (tracker->steady_seconds < STEADY_SECONDS)
		return;
	usual->parked = fmaxf(usual->parked, tracker->steady_lingering);
	tracker->steady_seconds = 0;
}

/* What is trouble without a past stays so, however long it lasts. */
static void endure(struct tracker *tracker, float seconds)
{
	const struct judgement *judgement = &tracker->judgement;

	tracker->calm_seconds = -CALM_SECONDS;
	tracker->steady_seconds = 0;
	if (!judgement->late || judgement->unread || judgement->hanging)
		return;
	tracker->faulty_seconds += seconds;
	if (tracker->faulty_seconds <
	    (judgement->late >= CROWD ? PATIENCE_SECONDS : LONE_PATIENCE_SECONDS))
		return;
	tracker->usual = (struct usual){ 0 };
	tracker->watched_seconds = tracker->faulty_seconds = tracker->calm_seconds = 0;
}

/* Not during a fault, just after one, or in what may be its first looks. */
static void learn(struct tracker *tracker, float seconds)
{
	struct usual *usual = &tracker->usual;

	if (judgement__is_fault(&tracker->judgement)) {
		endure(tracker, seconds);
		return;
	}
	tracker->calm_seconds = fminf(tracker->calm_seconds + seconds, 0);
	if (tracker->calm_seconds < 0)
		return;
	learn_parked(tracker, seconds);
	if (tracker->traffic_looks & 1 && (!tracker->judgement.suspect || !usual->known))
		learn_traffic(tracker, seconds);
	if (!tracker->judgement.suspect)
		tracker->faulty_seconds =
			fmaxf(tracker->faulty_seconds - FORGIVING_RATE * seconds, 0);
	usual->has_worked |= __builtin_popcount(tracker->traffic_looks) >= WORKING_LOOKS;
	usual->known |= tracker->watched_seconds >= LEARNING_SECONDS &&
			__builtin_popcount(tracker->traffic_looks) >= LEARNING_LOOKS;
}

void tracker__judge(struct tracker *tracker, float seconds)
{
	const struct census *now = tracker->past;
	const struct usual *usual = &tracker->usual;
	struct judgement next = { 0 };

	memmove(tracker->past + 1, tracker->past, (LOOKS_KEPT - 1) * sizeof(*now));
	tracker->past[0] = tracker->census;
	tracker->census = (struct census){ 0 };
	tracker->watched_seconds += seconds;
	tracker->traffic_looks =
		tracker->traffic_looks << 1 | (now->answered || now->young || now->closed_lately);

	next.unread = count_if_plain(now, now->unread, now->surely_unread || usual->known);
	next.late = fmaxf(count_late(tracker), next.unread);
	next.hanging = count_if_plain(now, now->hanging, usual->has_worked);
	next.failed_per_second = failure_rate(tracker, seconds);
	next.response_ms = response_time(tracker, next.late);
	next.suspect = (usual->known && beyond_parked(tracker, now->slow) >= 0.5F) || now->unread ||
		       now->hanging || now->failed;
	next.lacks_usual = !usual->known && !next.late && now->lingering >= CROWD &&
			   (tracker->watched_seconds < RECENT_SECONDS || tracker->traffic_looks ||
			    now->old_ms < now->old * LONGEST_COUNTED_MS);
	next.has_traffic = tracker->traffic_looks & 1 || !isnan(next.response_ms);
	tracker->judgement = next;
	learn(tracker, seconds);
}
