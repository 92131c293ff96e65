#include <criterion/criterion.h>
#include <stdlib.h>
#include <time.h>

#include "agent/history/when.h"

/* 12:00 in Berlin on 2026-03-29, whose night was an hour short. */
#define NOON 1774778400.0
#define HOUR 3600

static void go_to_berlin(void)
{
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
}

TestSuite(when, .init = go_to_berlin);

Test(when, reads_times_as_people_type_them)
{
	static const struct {
		const char *text;
		double ago;
	} cases[] = {
		{ "10m", 600 },
		{ "-10m", 600 },
		{ "2 h ago", 2 * HOUR },
		{ "1h30m", 1.5 * HOUR },
		{ "now", 0 },
		{ "11:58", 120 },
		{ "11:58:30 AM", 90 },
		{ "01:00", 10 * HOUR },
		{ "13:00", 22 * HOUR },
		{ "today", 11 * HOUR },
		{ "Yesterday 12:00", 23 * HOUR },
		{ "2026-03-29", 11 * HOUR },
		{ "2026-03-29 11:00", HOUR },
		{ "2026-03-29T09:00:00Z", HOUR },
		{ "2026-03-29T14:30:00+05:30", HOUR },
		{ "1774778399.5", 0.5 },
	};
	struct span span;

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		cr_assert_eq(span__parse(&span, cases[i].text, NULL, NOON), 0, "%s", cases[i].text);
		cr_assert_eq(NOON - span.since, cases[i].ago, "%s", cases[i].text);
	}
}

Test(when, a_span_of_clock_times_may_cross_midnight_or_reach_past_now)
{
	struct span span;

	cr_assert(!span__parse(&span, "23:50", "00:10", NOON) && span.until - span.since == 1200);
	cr_assert(!span__parse(&span, "11:00", "13:00", NOON) && span.until == NOON + HOUR);
	cr_assert(!span__parse(&span, NULL, "13:00", NOON) && span.until == NOON + HOUR);
}

Test(when, refuses_the_rest)
{
	const char *bad[] = {
		"", "soon", "25:00", "10x", "nan", "inf", "03/04/2026", "today noon"
	};
	struct span span;

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		cr_assert_lt(span__parse(&span, bad[i], NULL, NOON), 0, "%s", bad[i]);
	cr_assert_lt(span__parse(&span, "5m", "10m", NOON), 0);
}
