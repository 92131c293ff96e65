#include "agent/history/when.h"

#include <stdlib.h>
#include <string.h>

#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"
#include "util/timestamp.h"

/* A bare number from here on, which is in 1973, counts from the epoch and not back from now. */
#define SMALLEST_EPOCH 1e8

/* By the calendar, since a day with a change of summer time is not 24 hours long. */
static double on_day(double reference, int days_later, double clock)
{
	time_t seconds = reference;
	struct tm day;

	localtime_r(&seconds, &day);
	day.tm_mday += days_later;
	day.tm_hour = clock / 3600;
	day.tm_min = fmod(clock, 3600) / 60;
	day.tm_sec = 0;
	day.tm_isdst = -1;
	return mktime(&day) + fmod(clock, 60);
}

static bool read_named_day(const char *text, double now, double *time)
{
	static const char *const days[] = { "today", "yesterday" };

	for (int back = 0; back < 2; back++) {
		const char *rest;
		double clock = 0;

		if (strncasecmp(text, days[back], strlen(days[back])) != 0)
			continue;
		rest = text + strlen(days[back]);
		rest += strspn(rest, " ");
		if (*rest && timestamp_parse_clock(rest, &clock))
			return false;
		*time = on_day(now, -back, clock);
		return true;
	}
	return false;
}

static bool read_epoch(const char *text, double *time)
{
	char *end;
	double count = strtod(text + (*text == '@'), &end);

	if (*end || !(count >= SMALLEST_EPOCH) || isinf(count))
		return false;
	*time = timestamp_from_epoch(count);
	return true;
}

/* Such as `-10m`, `1h30m` or `2 h ago`. */
static bool read_ago(const char *text, double now, double *time)
{
	double total = 0;

	text += *text == '-';
	do {
		size_t length = strspn(text, "0123456789.");
		char part[32];
		double seconds;

		length += strspn(text + length, " ");
		length += strcspn(text + length, "0123456789. ");
		text_copy(part, length < sizeof(part) ? length + 1 : 1, text);
		if (duration_parse(part, &seconds))
			return false;
		total += seconds;
		text += length + strspn(text + length, " ");
	} while (*text && strcasecmp(text, "ago") != 0);
	*time = now - total;
	return true;
}

/* Returns 1 for a bare time of day, which is then in `time` as seconds since midnight. */
static int read_time(const char *keyword, const char *text, double now, double *time)
{
	text += strspn(text, " ");
	*time = now;
	if (!strcasecmp(text, "now") || read_named_day(text, now, time) || read_epoch(text, time) ||
	    read_ago(text, now, time))
		return 0;
	if (!timestamp_parse_clock(text, time))
		return 1;
	if (!timestamp_parse(text, &(struct timestamp_opts){ .local = true }, time))
		return 0;
	return error_set(EINVAL, "%s: %s; write 10m, 03:12, yesterday 03:12 or 2026-03-01T03:12",
			 keyword, error_message());
}

int span__parse(struct span *span, const char *since, const char *until, double now)
{
	double time;
	int form;

	*span = ALL_TIME;
	if (since) {
		form = read_time("since", since, now, &time);
		if (form < 0)
			return form;
		span->since = form ? on_day(now, -(on_day(now, 0, time) > now), time) : time;
	}
	if (until) {
		double day = since ? span->since : now;

		form = read_time("until", until, now, &time);
		if (form < 0)
			return form;
		span->until = form ? on_day(day, on_day(day, 0, time) < span->since, time) : time;
	}
	if (span->since > span->until)
		return error_set(EINVAL, "since '%s' is later than until '%s'", since, until);
	return 0;
}
