#include <criterion/criterion.h>
#include <event2/event.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/slo/automatic.h"
#include "model/learn/random.h"

static char directory[] = "/tmp/stalldx-slo-XXXXXX";
static struct tracker *trackers[AUTOMATIC_MAX];
static struct automatic *automatic;
static struct event_base *events;
static struct trainers trainers;
static struct record record;
static json_t *history;
static uint64_t seed = 1;
static double usual_ms = 10;

static size_t count_files(bool removing)
{
	char pattern[64];
	glob_t found = { 0 };
	size_t count;

	snprintf(pattern, sizeof(pattern), "%s/*", directory);
	glob(pattern, 0, NULL, &found);
	for (count = 0; count < found.gl_pathc; count++)
		cr_assert(!removing || !unlink(found.gl_pathv[count]));
	globfree(&found);
	return count;
}

static void set_limit(size_t limit)
{
	automatic__configure(automatic, limit, 1);
	worker__drain(trainers.writer, 30);
}

static void set_up(void)
{
	events = event_base_new();
	trainers = (struct trainers){ mkdtemp(directory), worker__new(events, "learner", 0),
				      worker__new(events, "writer", 0) };
	automatic = automatic__open(&trainers);
	history = json_array();
	set_limit(2);
}

static void tear_down(void)
{
	set_limit(0);
	automatic__close(automatic);
	worker__free(trainers.learner);
	worker__free(trainers.writer);
	event_base_free(events);
	record__release(&record);
	json_decref(history);
	count_files(true);
	rmdir(directory);
}

TestSuite(slo_automatic, .init = set_up, .fini = tear_down);

/* `names` are parted by commas. They usually take 10 ms, and longer when CPUs are short. */
static size_t pass(int seconds, const char *names, double ms)
{
	struct sample *sample = &record.sample;
	double time = sample->time;

	while (seconds--) {
		char list[1024], *rest = list, *name;

		snprintf(list, sizeof(list), "%s", names);
		sample__clear(sample);
		sample->time = ++time;
		sample->elapsed = 1;
		sample->features[FEATURE_response_time] = ms;
		sample->features[FEATURE_runq_waiters] = (ms > 30) + 0.01 * random_unit(&seed);
		while ((name = strtok_r(rest, ",", &rest))) {
			int place =
				sample__add_place(sample, PLACE_LISTENER, 1 + name - list, name);

			sample__note(sample, place, FEATURE_response_time, ms);
			sample__note(sample, place, FEATURE_response_usual,
				     *name == '?' ? NAN : usual_ms);
		}
		automatic__observe(automatic, &record);
		cr_assert_eq(record.extra_count, 0);
		outcomes_recall(&record, NULL, history);
		record__clear_extras(&record);
		worker__drain(trainers.learner, 30);
		worker__drain(trainers.writer, 30);
	}
	return automatic__trackers(automatic, trackers);
}

static const json_t *last_interval(void)
{
	return json_array_get(history, json_array_size(history) - 1);
}

Test(slo_automatic, only_a_busy_listener_whose_usual_is_known_gets_one)
{
	for (int i = 0; i < 20; i++)
		cr_assert_eq(pass(1, "9100,?", 10) + pass(4, "?", 10), 0);
	cr_assert_eq(pass(10, "80 (shop/web),?", 10), 1);
	cr_expect_str_eq(json_text_at(last_interval(), "name"), "auto:80@shop_web");
	cr_expect_str_eq(json_text_at(last_interval(), "state"), "compliant");
	cr_expect_eq(json_number_at(last_interval(), "value_ms"), 10);
	set_limit(0);
	cr_expect_eq(pass(10, "80", 10), 0);
	cr_expect_eq(count_files(false), 0, "a healthy one costs no writes");
}

Test(slo_automatic, learns_what_explains_slow_periods_and_keeps_it)
{
	const json_t *attributed;

	pass(140, "80", 10);
	pass(100, "80", 100);
	cr_expect_str_eq(json_text_at(last_interval(), "state"), "violating");
	cr_expect(isnan(json_number_at(last_interval(), "probability")));
	pass(40, "80", 100);
	set_limit(0);
	set_limit(2);
	pass(12, "80", 100);
	attributed = json_object_get(last_interval(), "attributed");
	cr_assert_eq(json_array_size(attributed), 1);
	cr_expect_str_eq(json_text_at(json_array_get(attributed, 0), "feature"), "runq_waiters");
}

Test(slo_automatic, a_slow_period_does_not_soon_become_usual)
{
	pass(10, "80", 10);
	usual_ms = 50;
	pass(600, "80", 50);
	cr_expect_str_eq(json_text_at(last_interval(), "state"), "violating");
	pass(3000, "80", 50);
	cr_expect_str_eq(json_text_at(last_interval(), "state"), "compliant");
	usual_ms = 1;
	pass(4, "80", 1);
	cr_expect_eq(json_number_at(last_interval(), "threshold_ms"), 6);
}

Test(slo_automatic, an_idle_one_makes_room_and_at_last_goes)
{
	cr_assert_eq(pass(100, "1,2,3", 10), 2);
	pass(200, "2,3", 10);
	cr_expect_str_eq(trackers[0]->objective.name, "auto:1");
	cr_assert_eq(pass(200, "2,3", 10), 2);
	cr_expect_str_eq(trackers[1]->objective.name, "auto:3");
	cr_expect_eq(pass(3601, "", 10), 0);
}

Test(slo_automatic, any_name_makes_a_file_of_its_own_and_files_are_bounded)
{
	const char *names = "/../a\n\xff/run/containers/0123456789/0123456789/0123456789/1,"
			    "/../a\n\xff/run/containers/0123456789/0123456789/0123456789/2";
	char path[64];

	for (int i = 0; i < 100; i++) {
		snprintf(path, sizeof(path), "%s/slo-%s%d.jsonl", directory, i ? "auto:" : "own",
			 i);
		close(creat(path, 0600));
	}
	cr_assert_eq(pass(20, names, 100), 2);
	set_limit(0);
	cr_expect_eq(count_files(false), 1 + 2 * AUTOMATIC_MAX + 2);
}
