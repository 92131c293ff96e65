/* The reports here are made up, for waits that a live test cannot cause or time. */
#include "agent/resources/threads/stuck.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/classifier/classifier.h"
#include "agent/resources/threads/futexes.h"
#include "agent/resources/threads/listing.h"
#include "util/text.h"

#define FRAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define HOLDER 10
#define NOW 100000.0

static struct tasks tasks;
static struct stuck stuck;
static struct sample sample;
static struct verdict verdict;
static double now = NOW;

static void release(void)
{
	tasks__release(&tasks);
	stuck__release(&stuck);
	sample__release(&sample);
}

TestSuite(stuck, .fini = release);

static struct wait_report process(uint32_t pid, double age, double waited)
{
	return (struct wait_report){ .thread = { .head.tid = pid,
						 .pid = pid,
						 .parent_pid = 1,
						 .start_ns = (NOW - age) * 1e9,
						 .waited_ms = waited * 1000,
						 .sleeps = 2,
						 .comm = "subject" } };
}

/* In the order of their ids. */
static struct task *see(const struct wait_report *report, const char *const *frames)
{
	struct task *task = tasks__update(&tasks, &report->thread, now);

	if (!frames)
		return task;
	tasks__set_active(&tasks, task, true);
	task->wait = task->wait ?: malloc(sizeof(*task->wait));
	wait__classify(task->wait, report, frames);
	task->wait->seen_at = now;
	task->wait->waited = report->thread.waited_ms / 1e3;
	return task;
}

static void see_holder(double age)
{
	struct wait_report report = process(HOLDER, age, 1);

	see(&report, NULL);
}

static void see_on_file_lock(uint32_t pid, double age, double waited, uint32_t sleeps)
{
	struct wait_report report = process(pid, age, waited);

	report.object_kind = OBJECT_FILE_LOCK;
	report.holder = HOLDER;
	report.thread.sleeps = sleeps;
	see(&report, FRAMES(""));
}

static void see_blocked(struct wait_report report, const char *function)
{
	report.thread.flags |= IS_BLOCKED;
	see(&report, FRAMES(function, "vfs_write"));
}

static struct wait_report on_mount(uint32_t pid, double waited, enum mount_kind kind)
{
	struct wait_report report = process(pid, 1000, waited);

	report.mount_kind = kind;
	report.super_block = kind;
	report.names_length = sizeof("file\0data\0srv");
	report.mount_names_at = sizeof("file");
	memcpy(report.names, "file\0data\0srv", report.names_length);
	text_copy(report.filesystem, sizeof(report.filesystem),
		  kind == MOUNT_REMOTE ? "nfs4" : "ext4");
	return report;
}

/* The name of the one finding, or "normal". A second passes. */
static const char *judge(void)
{
	struct classifier *classifier = classifier__open(NULL);

	tasks__end_sweep(&tasks);
	sample__clear(&sample);
	sample.features[FEATURE_sample_length] = sample.elapsed = 1;
	stuck__judge(&stuck, &tasks, &sample, now);
	tasks_list(&tasks, &sample, now++, 0);
	classifier__assess(classifier, &sample, &verdict);
	classifier__close(classifier);
	cr_assert_leq(verdict.finding_count, 1);
	return verdict.finding_count ? verdict.findings[0].name : "normal";
}

Test(stuck, standbys_are_idle_though_they_were_slow_to_start)
{
	see_holder(600);
	see_on_file_lock(11, 20, 10, 5000);
	cr_assert_str_eq(judge(), "normal");
	see_holder(90000);
	see_on_file_lock(11, 80000, 79990, 5000);
	see_on_file_lock(12, 70000, 69990, 5000);
	see_on_file_lock(13, 5, 5, 1);
	cr_assert_str_eq(judge(), "normal");
}

Test(stuck, a_standby_that_was_passed_over_is_still_idle)
{
	see_holder(5000);
	see_on_file_lock(11, 9000, 3000, 30);
	cr_assert_str_eq(judge(), "normal");
}

Test(stuck, one_worker_that_is_older_than_the_job_is_stuck)
{
	see_holder(3);
	see_on_file_lock(11, 5, 3, 100);
	cr_assert_str_eq(judge(), "lock_wait");
	cr_assert_eq(verdict.findings[0].culprits[0].pid, HOLDER);
	cr_assert_eq(verdict.findings[0].victims[0].pid, 11);
	cr_assert_eq(verdict.stall_probability, 1);
}

static const char *judge_queue(double waited, float holder_runnable)
{
	see_holder(100);
	tasks__find(&tasks, HOLDER)->runnable = holder_runnable;
	for (uint32_t pid = 11; pid < 17; pid++)
		see_on_file_lock(pid, 100, waited, 1000);
	return judge();
}

Test(stuck, contention_counts_only_if_it_lasts_and_the_holder_has_a_cpu)
{
	for (int i = 0; i < 3; i++)
		cr_assert_str_eq(judge_queue(0.002, 0), "normal");
	for (int i = 0; i < 3; i++)
		cr_assert_str_eq(judge_queue(0.2, 0.8F), "normal");
	cr_assert_str_eq(judge_queue(0.2, 0), "normal");
	cr_assert_str_eq(judge_queue(0.2, 0), "lock_wait");
}

Test(stuck, a_silent_nfs_server_is_named_at_its_mount_with_those_behind_its_waiter)
{
	struct wait_report behind = process(12, 1000, 4);

	behind.object_kind = OBJECT_MMAP_LOCK;
	behind.holder = 11;
	see_blocked(on_mount(11, 5, MOUNT_REMOTE), "rpc_wait_bit_killable");
	see_blocked(behind, "vm_mmap_pgoff");
	cr_assert_str_eq(judge(), "fs_wait");
	cr_assert_str_eq(verdict.findings[0].where, "mount /srv/data");
	cr_assert_str_eq(
		verdict.findings[0].summary,
		"2 threads have waited up to 5 s for /srv/data: its nfs4 server is slow or "
		"does not answer.");
}

Test(stuck, a_journal_is_at_fault_only_if_it_waits_for_no_device)
{
	struct wait_report journal = process(5, 1000, 0.01);

	journal.thread.flags = IS_KERNEL | IS_IN_IOWAIT;
	see_blocked(journal, "__wait_on_buffer");
	see_blocked(on_mount(11, 6, MOUNT_LOCAL), "jbd2_log_wait_commit");
	cr_assert_str_eq(judge(), "normal");
	now += 5;
	see_blocked(on_mount(11, 12, MOUNT_LOCAL), "jbd2_log_wait_commit");
	cr_assert_str_eq(judge(), "fs_wait");
}

Test(stuck, state_d_is_unknown_but_not_in_kernel_threads_or_ordinary_io)
{
	struct wait_report driver = process(5, 9000, 9000), reader = on_mount(11, 2, MOUNT_LOCAL);

	driver.thread.flags = IS_KERNEL;
	reader.thread.flags = IS_IN_IOWAIT;
	see_blocked(driver, "vendor_wait");
	see_blocked(reader, "folio_wait_bit_common");
	see_blocked(process(12, 100, 10), "wb_wait_for_completion");
	cr_assert_str_eq(judge(), "normal");
	see_blocked(process(13, 100, 3), "vendor_ioctl");
	cr_assert_str_eq(judge(), "unknown");
	cr_assert_eq(verdict.findings[0].victims[0].pid, 13);
	cr_assert(strstr(verdict.findings[0].summary, "subject 13 is waiting in vendor_ioctl"));
}

Test(stuck, the_rules_work_from_features_alone_and_are_not_assessed_without_them)
{
	struct classifier *classifier = classifier__open(NULL);

	sample__clear(&sample);
	sample.features[FEATURE_lock_waiters] = 11;
	sample.features[FEATURE_lock_wait_longest] = 3;
	classifier__assess(classifier, &sample, &verdict);
	classifier__close(classifier);
	cr_assert_eq(verdict.finding_count, 1);
	cr_assert_str_eq(verdict.findings[0].summary,
			 "11 threads have waited up to 3 s for a lock.");
	cr_assert_str_eq(verdict.findings[0].evidence[0].feature, "lock_waiters");
	cr_assert(isnan(verdict.probabilities[FAULT_fs_wait]));
	cr_assert(isnan(verdict.findings[0].seconds_left) && !verdict.findings[0].has_stack);
}

Test(stuck, usage_counts_a_thread_once_whether_or_not_it_was_seen)
{
	struct wait_report old = process(11, 50, 0), brief = process(12, 0.5, 0);

	tasks.unseen_from_ns = (NOW - 1) * 1e9;
	old.thread.cpu_ns = 40e9;
	strcpy(see(&old, NULL)->group->usage.cgroup, "/job");
	old.thread.cpu_ns += 0.5e9;
	brief.thread.cpu_ns = 0.25e9;
	tasks__count_exit(&tasks, &old.thread);
	tasks__count_exit(&tasks, &brief.thread);
	tasks__drain_usage(&tasks, &sample);
	cr_assert_eq(sample.usage_count, 1);
	cr_assert_float_eq(sample.usages[0].seconds[THREAD_RUNNING], 0.75, 1e-6);
}

Test(stuck, lock_words_tell_a_mutex_from_a_counter)
{
	static const uint32_t mutex[LOCK_WORDS] = { [LOCK_WORDS_BEFORE] = 2, 0, 77, 1, 0 };
	static const uint32_t counter[LOCK_WORDS] = {
		[LOCK_WORDS_BEFORE] = 2, 0, 0x5a5a5a50, 0x7fff
	};

	cr_assert_eq(lock_words_read(mutex, 2).owner, 77);
	cr_assert_eq(lock_words_read(counter, 2).kind, WAIT_FOR_WORK);
}
