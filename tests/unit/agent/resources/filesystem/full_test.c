/* The mounts here are made up, and so is the clock. */
#include <criterion/criterion.h>
#include <math.h>

#include "agent/core/classifier/classifier.h"
#include "agent/resources/filesystem/trends.h"

#define SIZE 1e12

static struct trends trends;
static struct survey survey = { .count = 1 };
static struct mount_usage *const mount = survey.mounts;
static struct sample sample;
static struct verdict verdict;

static void tear_down(void)
{
	trends__release(&trends);
	sample__release(&sample);
}

TestSuite(full, .fini = tear_down);

/* Takes a share from one value to another. Returns the one at the first forecast, or 0. */
static double move(bool inodes, double from, double to, double seconds)
{
	double first = 0, step = fmax(seconds / 5000, 0.25);

	for (int i = 1; i * step <= seconds; i++) {
		double share = from + (to - from) * i * step / seconds;

		mount->measured_at += step;
		mount->bytes_used = SIZE * (inodes ? 0.1 : share);
		mount->bytes_free = SIZE - mount->bytes_used;
		mount->inodes_taken = 1e6 * (inodes ? share : 0.1);
		mount->inodes_free = 1e6 - mount->inodes_taken;
		trends__follow(&trends, &survey);
		first = first ?: mount->full_at ? share : 0;
	}
	return first;
}

Test(full, steady_growth_is_forecast_with_a_third_of_the_time_left)
{
	static const double lengths[] = { 12, 600, 5 * 86400 }, starts[] = { 0, 0.45, 0.9 };

	for (int i = 0; i < 18; i++) {
		double length = lengths[i % 3], start = starts[i / 3 % 3];
		bool inodes = i / 9;

		mount->device++;
		move(inodes, start, start, 20);
		move(inodes, start, start + (1 - start) * 2 / 3, length * 2 / 3);
		cr_assert_float_eq(mount->full_at - mount->measured_at, length / 3,
				   length / 3 * 0.25, "case %d", i);
		cr_assert_eq(mount->inodes_first, inodes);
	}
}

Test(full, a_copy_that_leaves_room_gives_no_forecast)
{
	cr_assert_eq(move(false, 0.05, 0.65, 900) + move(false, 0.65, 0.65, 3600), 0);
	cr_assert_eq(move(false, 0.65, 0.79, 300), 0);
}

Test(full, a_forecast_ends_with_the_growth)
{
	cr_assert_gt(move(false, 0.5, 0.85, 100), 0);
	move(false, 0.85, 0.85, 10);
	cr_assert_eq(mount->full_at, 0);
}

Test(full, a_log_that_is_rotated_gives_none_after_its_first_time)
{
	move(false, 0.5, 0.88, 3600);
	for (int i = 0; i < 20; i++)
		cr_assert_eq(move(false, 0.5, 0.88, 3600), 0);
}

static int add_mount(const char *path, float used, float free)
{
	int place;

	if (!sample.place_count)
		sample__clear(&sample);
	place = sample__add_place(&sample, PLACE_MOUNT, sample.place_count + 1, path);
	sample__note_worst(&sample, place, FEATURE_fs_space_used, used);
	sample__note(&sample, place, FEATURE_fs_space_free, free);
	return place;
}

static const struct finding *finding_at(const char *where)
{
	struct classifier *classifier = classifier__open(NULL);

	classifier__assess(classifier, &sample, &verdict);
	classifier__close(classifier);
	for (size_t i = 0; i < verdict.finding_count; i++)
		if (!strcmp(verdict.findings[i].where, where))
			return &verdict.findings[i];
	return NULL;
}

Test(full, urgency_is_by_time_and_bytes_left_and_not_by_share)
{
	add_mount("/archive", 0.96, 350e9);
	add_mount("/boot", 0.96, 20e6);
	add_mount("/quiet", 0.89, 1e6);
	sample__note_worst(&sample, add_mount("/log", 0.85, 1e9), FEATURE_fs_time_left, 2);
	sample__note(&sample, add_mount("/copy", 0.68, 1e9), FEATURE_fs_time_left, 5);
	cr_assert_eq(finding_at("mount /copy")->severity, SEVERITY_LOW);
	cr_assert_eq(finding_at("mount /archive")->severity, SEVERITY_LOW);
	cr_assert(isnan(finding_at("mount /archive")->seconds_left));
	cr_assert_eq(finding_at("mount /boot")->severity, SEVERITY_MEDIUM);
	cr_assert_null(finding_at("mount /quiet"));
	cr_assert_eq(finding_at("mount /log")->severity, SEVERITY_HIGH);
	cr_assert_eq(finding_at("mount /log")->seconds_left, 2);
	cr_assert_eq(finding_at("mount /log")->evidence[1].value, 0.85F);
}

Test(full, a_mild_forecast_does_not_hide_what_has_run_out)
{
	int place = add_mount("/mail", 0.82, 1e9);

	sample__note_worst(&sample, place, FEATURE_fs_inodes_used, 0.995);
	sample__note_worst(&sample, place, FEATURE_fs_time_left, 2 * 86400);
	cr_assert_eq(finding_at("mount /mail")->severity, SEVERITY_HIGH);
	cr_assert(strstr(verdict.findings->summary, "of its inodes"));
	cr_assert_null(strstr(verdict.findings->summary, "lasts"));
}

Test(full, a_mount_that_stays_full_does_not_hide_anothers_forecast)
{
	add_mount("/backup", 0.999, 1e6);
	sample__note_worst(&sample, add_mount("/var", 0.85, 1e9), FEATURE_fs_time_left, 7200);
	cr_assert_eq(finding_at("mount /backup"), verdict.findings);
	cr_assert_eq(verdict__seconds_left(&verdict, FAULT_disk_full), 7200);
	cr_assert(isnan(verdict__seconds_left(&verdict, FAULT_memory_leak)));
}
