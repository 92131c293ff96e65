#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "agent/slo/measure/intervals.h"

#define HUNG(...) (&(struct listener){ __VA_ARGS__ })

/* Its requests have gone unanswered since `since`. */
struct listener {
	const char *name;
	double since, usual_ms, typical_ms;
};

static struct objective objective = { .interval = 1, .timeout = 0.2, .limits.threshold_ms = 200 };
static struct interval_queue queue;
static struct record record;
static double now = 100;

static void set_up(void)
{
	cr_assert_eq(interval_queue__init(&queue, &objective), 0);
}

static void tear_down(void)
{
	interval_queue__release(&queue);
	record__release(&record);
}

TestSuite(slo_unanswered, .init = set_up, .fini = tear_down);

static void note(struct sample *sample, const struct listener *listener)
{
	int place = sample__add_place(sample, PLACE_LISTENER, 1, listener->name);
	double waited = now - listener->since;

	sample__note(sample, place, FEATURE_response_time, listener->typical_ms ?: waited * 1e3);
	sample__note(sample, place, FEATURE_response_usual, listener->usual_ms ?: NAN);
	sample__note(sample, place, FEATURE_requests_waiting, 8);
	sample__note(sample, place, FEATURE_request_wait_longest, waited);
}

/* Returns how many of the seconds violate. */
static int pass(int seconds, int lines_a_second, const struct listener *listener)
{
	int violations = 0;

	while (seconds--) {
		for (int i = 0; i < lines_a_second; i++)
			interval_queue__add_request(
				&queue, &(struct request){ .time = NAN, .ms = 5, .weight = 1 });
		sample__clear(&record.sample);
		record.sample.time = ++now;
		record.sample.elapsed = 1;
		if (listener)
			note(&record.sample, listener);
		interval_queue__add_sample(&queue, &record);
		violations += responses__judge(&interval_queue__take(&queue)->responses,
					       &objective.limits, &(double){ 0 }) == SLO_VIOLATING;
	}
	return violations;
}

Test(slo_unanswered, a_hang_violates_from_its_first_silent_interval_until_it_ends)
{
	const struct listener *web = HUNG("80", 110.5, 5, 0);

	pass(10, 50, NULL);
	cr_expect_eq(pass(1, 25, web), 0);
	cr_expect_eq(pass(500, 0, web), 500);
	cr_expect_eq(pass(5, 50, NULL), 0);
}

Test(slo_unanswered, health_checks_that_are_still_answered_do_not_hide_it)
{
	objective.limits.percentile = 10;
	pass(10, 50, NULL);
	cr_expect_eq(pass(20, 2, HUNG("80", 110, 0, 0)), 20);
}

Test(slo_unanswered, a_sparse_log_must_have_missed_some_lines)
{
	for (int i = 0; i < 10; i++)
		pass(1, 0, NULL), pass(1, 1, NULL);
	cr_expect_eq(pass(4, 0, HUNG("80", 120.5, 5, 0)), 0);
	cr_expect_geq(pass(10, 0, HUNG("80", 120.5, 5, 0)), 8);
}

Test(slo_unanswered, other_waits_are_no_hang_when_the_users_leave)
{
	const struct listener others[] = {
		{ "waited long before", 105, 5, 0 },
		{ "long poll", 130, 30000, 0 },
		{ "one slow query among quick ones", 150, 5, 5 },
	};

	for (int i = 0; i < 3; i++) {
		pass(10, 50, NULL);
		cr_expect_eq(pass(10, 0, &others[i]), 0, "%s", others[i].name);
	}
	cr_expect_eq(pass(10, 0, HUNG("began long after", now, 5, 0)), 0);
}

Test(slo_unanswered, a_listener_that_has_hung_beside_a_busy_log_is_not_ours)
{
	pass(10, 50, NULL);
	cr_expect_eq(pass(3, 50, HUNG("5432", 110, 5, 0)), 0);
	pass(10, 50, NULL);
	cr_expect_eq(pass(10, 0, HUNG("5432", 123, 5, 0)), 0);
}

Test(slo_unanswered, a_listener_that_is_named_needs_no_past)
{
	strcpy(objective.listener, "80");
	cr_expect_eq(pass(3, 0, HUNG("8080", 50, 5, 0)), 0);
	cr_expect_eq(pass(3, 0, HUNG("80", 50, 0, 0)), 3);
	cr_expect_eq(pass(3, 1000, HUNG("80", 50, 0, 0)), 0, "only the oldest is known to be slow");
}
