/* The devices here are made up, to test what is said of them. */
#include "agent/resources/disk/trouble.h"

#include <criterion/criterion.h>

#include "agent/core/classifier/classifier.h"
#include "util/text.h"

static struct sample sample;
static struct verdict verdict;
static struct troubles troubles;

static void set_up(void)
{
	sample__clear(&sample);
	sample.elapsed = 1;
}

static void tear_down(void)
{
	sample__release(&sample);
}

TestSuite(trouble, .init = set_up, .fini = tear_down);

static int add(struct disk disk, uint64_t failed_reads)
{
	int place = sample__add_place(&sample, PLACE_DEVICE, sample.place_count + 1, disk.name);

	troubles__add(&troubles, &disk, place, &(struct device_sums){ .failed = { failed_reads } });
	return place;
}

static void charge_wait(const char *comm, int parent, int place, double seconds)
{
	struct charge added = { .key = { .workload = *comm,
					 .place = place + 1,
					 .account = ACCOUNT_disk_write_wait },
				.entry = { .amount = seconds * 1e9,
					   .process_bits = 1,
					   .workload.parent_pid = parent },
				.cgroup = NO_PLACE };

	text_copy(added.entry.workload.comm, COMM_LENGTH, comm);
	sample__add_charge(&sample, &added);
}

static void assess(void)
{
	struct classifier *classifier = classifier__open(NULL);

	troubles__note(&troubles, &sample);
	classifier__assess(classifier, &sample, &verdict);
	classifier__close(classifier);
}

Test(trouble, the_disk_is_named_and_not_its_volume_and_a_queue_there_is_its_effect)
{
	int disk = add((struct disk){ .name = "sda", .pace.slowness = { 80, 0.08 } }, 0);

	add((struct disk){ .name = "dm-0", .kind.layered = true, .pace.slowness = { 90, 0.09 } },
	    0);
	sample__note_worst(&sample, disk, FEATURE_disk_write_queued, 30);
	sample__note_worst(&sample, disk, FEATURE_disk_write_stall, 1);
	sample__note_worst(&sample, disk, FEATURE_disk_write_delay, 200);
	assess();
	cr_assert_eq(verdict.finding_count, 2);
	cr_assert(strstr(verdict.findings[0].summary, "sda takes 80 ms"));
	cr_assert(strstr(verdict.findings[0].summary, "usually take 1 ms"));
	cr_assert_eq(verdict.findings[1].caused_by, FAULT_disk_slow);
}

Test(trouble, the_victim_is_the_committer_and_not_the_journal)
{
	int disk = add((struct disk){ .name = "sda", .pace.slowness = { 80, 0.08 } }, 0);

	charge_wait("jbd2/sda1-8", 2, disk, 0.899);
	charge_wait("ledger", 1, disk, 0.001);
	assess();
	cr_assert_eq(verdict.findings[0].victim_count, 1);
	cr_assert_str_eq(verdict.findings[0].victims[0].comm, "ledger");
	cr_assert_float_eq(verdict.findings[0].victims[0].stalled, 0.9, 1e-3);
}

Test(trouble, each_failing_disk_is_named_but_no_optical_drive)
{
	add((struct disk){ .name = "sr0", .kind.optical = true, .stuck_seconds = 9 }, 50);
	add((struct disk){ .name = "sdy", .status = STATUS_MEDIUM }, 1);
	add((struct disk){ .name = "sdz", .status = STATUS_TIMEOUT }, 12);
	assess();
	cr_assert_eq(verdict.finding_count, 2);
	cr_assert_str_eq(verdict.findings[0].summary, "sdz failed 12 reads: timeout.");
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_HIGH);
	cr_assert_str_eq(verdict.findings[1].summary, "sdy failed 1 read: medium error.");
	cr_assert_eq(verdict.findings[1].severity, SEVERITY_MEDIUM);
}
