/* The looks here are made up, a second apart. */
#include "agent/resources/services/usual.h"

#include <criterion/criterion.h>
#include <math.h>

static struct tracker tracker = { .tick_ms = 4 };

/* What one look finds. Waits grow by a second in each look, unless they are `renewed`. */
struct traffic {
	int answers, waits, closes, parked, hanging, failed;
	float took_ms, waited_ms, parked_ms;
	bool brief, renewed, unread;
};

static void count(const struct traffic *traffic, int second)
{
	float waited = traffic->waited_ms + (traffic->renewed ? 0 : second * 1000);

	for (int i = 0; i < traffic->answers; i++)
		tracker__count_answer(&tracker, traffic->took_ms, !traffic->brief);
	for (int i = 0; i < traffic->waits; i++) {
		tracker__count_wait(&tracker, waited, !traffic->brief);
		if (traffic->unread)
			tracker__count_unread(&tracker, waited, !traffic->brief);
	}
	for (int i = 0; i < traffic->parked; i++)
		tracker__count_wait(&tracker, traffic->parked_ms + second * 1000, true);
	tracker.census.closed = tracker.census.closed_lately = traffic->closes;
	tracker.census.hanging = traffic->hanging;
	tracker.census.failed = traffic->failed;
}

/* Returns in how many of the looks there was a fault. */
static int pass(int seconds, struct traffic traffic)
{
	int faults = 0;

	for (int second = 0; second < seconds; second++) {
		count(&traffic, second);
		tracker__judge(&tracker, 1);
		faults += judgement__is_fault(&tracker.judgement);
	}
	return faults;
}

#define PASS(seconds, ...) pass(seconds, (struct traffic){ __VA_ARGS__ })
#define QUICK .answers = 30, .took_ms = 4
#define STUCK .waits = 30, .waited_ms = 500

Test(usual, is_known_after_ten_seconds_and_a_hang_shows_in_three)
{
	cr_assert_eq(PASS(10, QUICK), 0);
	cr_assert(tracker.usual.known);
	cr_assert_float_eq(tracker.usual.response_ms, 4, 0.1);
	cr_assert_eq(PASS(3, STUCK), 1);
	cr_assert_eq(tracker.judgement.late, 30);
	cr_assert_geq(tracker.judgement.response_ms, 2500);
}

Test(usual, an_incident_teaches_nothing)
{
	PASS(10, QUICK);
	for (int round = 0; round < 3; round++) {
		cr_assert_eq(PASS(900, STUCK), 898);
		cr_assert_leq(PASS(12, QUICK), 2);
		cr_assert_float_eq(tracker.usual.response_ms, 4, 0.1);
		cr_assert_lt(tracker.usual.parked, 0.5);
	}
}

Test(usual, what_lasts_for_hours_becomes_usual)
{
	PASS(60, QUICK);
	cr_assert_eq(PASS(7200, .answers = 30, .took_ms = 300), 7198);
	cr_assert_leq(PASS(3600, .answers = 30, .took_ms = 300), 2);
	cr_assert_gt(tracker.usual.response_ms, 100);
}

Test(usual, answers_that_take_fifty_times_as_long_are_late)
{
	PASS(10, QUICK);
	cr_assert_eq(PASS(30, .answers = 30, .took_ms = 30), 0);
	cr_assert_eq(PASS(10, .answers = 30, .took_ms = 250), 8);
}

Test(usual, a_slowdown_that_creeps_is_late_too)
{
	int faults = 0;

	PASS(600, QUICK);
	for (int step = 0; step < 60; step++)
		faults += PASS(5, .answers = 30, .took_ms = 4 * powf(1.09F, step));
	cr_assert_gt(faults, 50);
}

Test(usual, a_pause_of_two_looks_is_no_fault)
{
	PASS(10, QUICK);
	cr_assert_eq(PASS(2, STUCK) + PASS(10, QUICK), 0);
}

Test(usual, without_a_past_a_wait_is_not_judged)
{
	cr_assert_eq(PASS(20, STUCK), 0);
	cr_assert(tracker.judgement.lacks_usual);
	cr_assert_not(tracker.usual.known);
}

Test(usual, health_checks_alone_do_not_say_what_is_usual)
{
	for (int i = 0; i < 60; i++)
		PASS(1, .answers = 1, .took_ms = 1, .brief = true), PASS(9, .answers = 0);
	cr_assert_eq(PASS(20, .waits = 5, .waited_ms = 500, .brief = true), 0);
}

Test(usual, long_polls_that_began_with_the_agent_are_no_fault)
{
	for (int round = 0; round < 5; round++)
		cr_assert_eq(PASS(30, .waits = 20, .waited_ms = 100, .brief = true, .closes = 1),
			     0);
}

Test(usual, parked_connections_may_grow_old_and_hide_no_hang)
{
	PASS(20, QUICK, .parked = 5, .parked_ms = 1000);
	cr_assert_float_eq(tracker.judgement.response_ms, 4, 0.1);
	cr_assert_eq(PASS(600, .parked = 5, .parked_ms = 21000), 0);
	cr_assert_not(tracker.judgement.has_traffic);
	cr_assert_eq(PASS(5, STUCK, .parked = 5, .parked_ms = 621000), 3);
	cr_assert_float_eq(tracker.judgement.late, 30, 1);
}

Test(usual, long_polls_may_join_quick_traffic)
{
	PASS(20, .answers = 3, .took_ms = 1);
	cr_assert_eq(PASS(30, .answers = 3, .took_ms = 1, .parked = 40, .parked_ms = 500), 0);
	cr_assert_lt(tracker.judgement.response_ms, 2);
	cr_assert_eq(PASS(30, .parked = 40, .parked_ms = 30500), 0);
}

Test(usual, long_polls_may_join_brief_connections)
{
	PASS(20, .closes = 5);
	cr_assert_eq(PASS(30, .closes = 5, .waits = 10, .waited_ms = 500, .brief = true), 0);
}

Test(usual, requests_that_pile_up_beside_a_health_check_are_late)
{
	PASS(20, .answers = 1, .took_ms = 1);
	for (int second = 1; second < 60; second++) {
		PASS(1, .answers = 1, .took_ms = 1, .waits = fmin(10 * second, 100),
		     .waited_ms = 3000);
		cr_assert(second < 5 || tracker.judgement.late, "at %d s", second);
	}
}

Test(usual, a_part_of_the_clients_can_be_late)
{
	PASS(20, QUICK);
	cr_assert_eq(PASS(30, .answers = 18, .took_ms = 4, .waits = 12, .waited_ms = 500), 28);
}

Test(usual, brief_connections_teach_by_their_remains)
{
	PASS(10, .closes = 2);
	cr_assert_eq(
		PASS(10, .waits = 6, .waited_ms = 700, .brief = true, .renewed = true, .closes = 2),
		8);
}

Test(usual, a_lone_client_is_late_if_it_was_all_the_traffic)
{
	PASS(10, .answers = 1, .took_ms = 2);
	cr_assert_eq(PASS(10, .waits = 1, .waited_ms = 500), 8);
}

Test(usual, one_long_query_among_many_clients_is_no_fault)
{
	PASS(10, QUICK);
	cr_assert_eq(PASS(60, .answers = 29, .took_ms = 4, .waits = 1, .waited_ms = 500), 0);
}

Test(usual, a_stream_that_is_acknowledged_may_pause)
{
	PASS(60, .waits = 1, .waited_ms = 4, .renewed = true);
	cr_assert_eq(PASS(60, .waits = 1, .waited_ms = 500), 0);
}

Test(usual, unread_requests_need_no_past)
{
	cr_assert_eq(PASS(3, .waits = 1, .waited_ms = 2500, .unread = true), 3);
	cr_assert_eq(tracker.judgement.unread, 1);
}

Test(usual, a_connection_that_was_forgotten_long_ago_is_no_fault)
{
	cr_assert_eq(PASS(5, .waits = 4, .waited_ms = 3600e3, .unread = true), 0);
}

Test(usual, a_queue_is_late_when_it_stands_or_is_full)
{
	static const struct {
		float oldest_ms;
		bool full, late;
	} cases[] = { { 4, true, false },
		      { 500, false, false },
		      { 500, true, true },
		      { 2500, false, true } };

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		tracker__count_queue(&tracker, 6, cases[i].oldest_ms, 0, cases[i].full, false);
		tracker__judge(&tracker, 1);
		cr_assert_eq(tracker.judgement.late, cases[i].late ? 6 : 0, "case %zu", i);
	}
}

Test(usual, one_connect_that_hangs_counts_only_at_a_peer_that_has_worked)
{
	cr_assert_eq(PASS(30, .hanging = 1), 0);
	cr_assert_eq(PASS(2, .hanging = 5), 2);
	PASS(15, .answers = 1, .took_ms = 5);
	cr_assert_eq(PASS(2, .hanging = 1), 2);
	cr_assert_eq(PASS(5, QUICK, .hanging = 2), 0);
}

Test(usual, a_slow_retry_at_a_peer_that_never_worked_is_no_fault)
{
	cr_assert_eq(PASS(30, .failed = 1), 0);
	cr_assert_eq(PASS(5, .failed = 20), 4);
	PASS(15, .closes = 1);
	cr_assert_eq(PASS(5, .failed = 1), 4);
}

Test(usual, a_scrape_of_a_target_that_has_gone_is_no_fault)
{
	for (int i = 0; i < 20; i++)
		PASS(1, .answers = 1, .took_ms = 5), PASS(14, .answers = 0);
	cr_assert_eq(PASS(10, .hanging = 1), 0);
}
