#include "agent/slo/measure/unanswered.h"

#include <string.h>
#include <zlib.h>

#include "agent/slo/measure/intervals.h"

/* An interval is quiet below this share of the usual requests... */
#define QUIET_SHARE 0.25
/* ...and a lull is no chance once this many should have come. */
#define MISSED_REQUESTS 3
#define REMEMBERED_INTERVALS 16.0
#define BYSTANDER_INTERVALS 240
/* A wait that is not far above its listener's usual is a long poll. */
#define FAR_ABOVE_USUAL 4

bool listener_is_called(const char *place, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = place; (at = strstr(at, name)); at++)
		if ((at == place || at[-1] == ' ' || at[-1] == ':') &&
		    (!at[length] || at[length] == ' '))
			return true;
	return false;
}

static uint64_t bit_of(const char *name)
{
	return 1ULL << crc32(0, (const unsigned char *)name, strlen(name)) % 64;
}

/* One slow request among many that are answered is not what silences a log. */
static bool has_stopped(const struct sample *sample, int place, double longest_ms,
			double patience_ms)
{
	return !(sample__reading(sample, place, FEATURE_response_time) <= patience_ms) &&
	       !(longest_ms <
		 FAR_ABOVE_USUAL * sample__reading(sample, place, FEATURE_response_usual));
}

struct overdue lull__find_overdue(const struct lull *lull, const struct objective *objective,
				  const struct sample *sample)
{
	double patience_ms = objective->timeout * 1e3;
	struct overdue found = { 0 };

	for (size_t i = 0; i < sample->reading_count; i++) {
		const struct reading *reading = &sample->readings[i];
		double longest_ms = reading->value * 1e3, count;
		const char *name;

		if (reading->feature != FEATURE_request_wait_longest ||
		    reading->place == NO_PLACE ||
		    sample->places[reading->place].kind != PLACE_LISTENER ||
		    !(longest_ms > patience_ms))
			continue;
		name = sample->places[reading->place].name;
		if (*objective->listener) {
			if (!listener_is_called(name, objective->listener))
				continue;
		} else {
			if (!has_stopped(sample, reading->place, longest_ms, patience_ms))
				continue;
			found.listeners |= bit_of(name);
			if (bit_of(name) & (lull->bystanders[0] | lull->bystanders[1]) ||
			    sample->time - reading->value < lull->since - objective->timeout)
				continue;
		}
		count = sample__reading(sample, reading->place, FEATURE_requests_waiting);
		if (count > found.count) {
			found.count = count;
			found.longest_ms = longest_ms;
		}
	}
	return found;
}

/* From here on, the lull counts as part of ordinary times. */
static void end_lull(struct lull *lull, double keep)
{
	lull->requests = lull->requests * keep + lull->quiet_requests;
	lull->seconds = lull->seconds * keep + lull->quiet_seconds;
	lull->quiet_requests = lull->quiet_seconds = lull->unexplained = 0;
}

static void note_busy(struct lull *lull, const struct objective *objective,
		      const struct interval *interval)
{
	size_t generation = lull->busy_intervals / BYSTANDER_INTERVALS % 2;
	bool healthy = responses__judge(&interval->responses, &objective->limits, &(double){ 0 }) ==
		       SLO_COMPLIANT;
	uint64_t hanging = healthy ? interval->overdue.listeners : 0;

	if (lull->busy_intervals++ % BYSTANDER_INTERVALS == 0)
		lull->bystanders[generation] = 0;
	/* Two in a row, since our own hang begins within a busy interval. */
	lull->bystanders[generation] |= lull->suspects & hanging;
	lull->suspects = hanging;
	lull->since = interval->start;
	end_lull(lull, 1 - 1 / REMEMBERED_INTERVALS);
}

/* Whether the feed has clearly fallen silent. */
static bool follow(struct lull *lull, const struct objective *objective,
		   const struct interval *interval)
{
	double rate = lull->seconds ? lull->requests / lull->seconds : 0;
	double answered = responses__answered(&interval->responses);

	lull->quiet_requests += answered;
	lull->quiet_seconds += interval->elapsed;
	if (answered > QUIET_SHARE * rate * interval->elapsed) {
		note_busy(lull, objective, interval);
		return false;
	}
	lull->suspects = 0;
	if (rate * lull->quiet_seconds < MISSED_REQUESTS)
		return false;
	lull->unexplained = interval->overdue.count ? 0 : lull->unexplained + interval->elapsed;
	/* The users have left, so what hangs later is not why. */
	if (lull->unexplained > 2 * (interval->elapsed + objective->timeout))
		end_lull(lull, 0);
	return true;
}

void lull__settle(struct lull *lull, const struct objective *objective, struct interval *interval)
{
	struct request request = { .ms = interval->overdue.longest_ms,
				   .weight = interval->overdue.count,
				   .answer = ANSWER_PENDING };
	bool silent = follow(lull, objective, interval);

	if (!request.weight || (!silent && !*objective->listener))
		return;
	interval->responses.hung = silent || !responses__answered(&interval->responses);
	/* Of a listener that goes on answering, only the oldest is known to be overdue. */
	if (!interval->responses.hung)
		request.weight = 1;
	responses__add(&interval->responses, &request, objective->limits.threshold_ms);
}
