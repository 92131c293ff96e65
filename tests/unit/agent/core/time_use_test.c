/* The threads here are made up. */
#include <criterion/criterion.h>

#include "agent/core/diagnosis/time_use.h"

static struct time_use use;
static json_t *answer;

static void sample(const struct thread *threads, size_t count)
{
	time_use__begin(&use, 1);
	for (size_t i = 0; i < count; i++)
		time_use__add(&use, &threads[i], 1, NULL);
}

static const json_t *expect(size_t index, const char *state, double share)
{
	const json_t *entry;

	answer = answer ?: time_use__to_json(&use);
	entry = json_array_get(json_object_get(answer, "time"), index);
	cr_assert_str_eq(json_text_at(entry, "state"), state);
	cr_assert_float_eq(json_number_at(entry, "share"), share, 0.001, "%g",
			   json_number_at(entry, "share"));
	return entry;
}

Test(time_use, leaves_out_idle_threads_and_names_each_holder)
{
	static const struct thread threads[] = {
		{ .state = THREAD_SLEEP, .idle = true, .running = 0.001F },
		{ .state = THREAD_LOCK, .on = "/a", .holder = { .pid = 7, .comm = "job" } },
		{ .state = THREAD_LOCK, .on = "/a", .holder = { .pid = 7, .comm = "job" } },
		{ .state = THREAD_LOCK, .on = "/a", .holder = { .pid = 7, .comm = "job" } },
		{ .state = THREAD_RUNNING, .running = 0.6F, .runnable = 0.4F },
	};
	const json_t *lock;

	sample(threads, 5);
	lock = expect(0, "lock", 0.75);
	cr_assert_str_eq(json_text_at(lock, "on"), "/a");
	cr_assert_eq(json_number_at(json_object_get(lock, "holder"), "pid"), 7);
	cr_assert(json_is_null(json_object_get(expect(1, "running", 0.15), "holder")));
	expect(2, "runqueue", 0.1);
	cr_assert(json_number_at(answer, "threads") == 5 &&
		  json_number_at(answer, "busy_threads") == 4);
}

Test(time_use, counts_a_wait_in_full_though_it_was_glimpsed_only_now_and_then)
{
	for (int i = 0; i < 4; i++)
		sample(&(struct thread){ .state = i ? THREAD_RUNNING : THREAD_DISK,
					 .running = 0.3F },
		       1);
	expect(0, "disk", 0.7);
	expect(1, "running", 0.3);
}

Test(time_use, loses_no_time_to_more_files_than_it_has_room_for)
{
	for (int i = 0; i < 100; i++)
		sample(&(struct thread){ .state = THREAD_FILESYSTEM, .on = { '/', i + 1 } }, 1);
	expect(0, "filesystem", 0.81);
}
