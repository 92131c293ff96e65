#include "agent/resources/disk/queueing.h"

#include <criterion/criterion.h>

#include "agent/resources/disk/slot.h"
#include "agent/resources/disk/sysfs.h"

static const struct device_habits plain = { .prompt = 100e-6 }, nvme = { .prompt = 1e-3 };

static void add_stream(struct device_sums *sums, enum direction direction, double count,
		       double seconds_each, bool awaited)
{
	struct direction_sums *own = &sums->directions[direction];
	__u64 nanoseconds = count * seconds_each * 1e9;

	own->requests += count;
	own->bytes += count * 4096;
	own->total_ns += nanoseconds;
	own->awaited += awaited * count;
	own->awaited_ns += awaited * nanoseconds;
	sums->transfers += count;
	sums->transfer_ns += nanoseconds;
}

/* A second of reads at a steady depth. */
static struct device_sums reads(double depth, double seconds_each)
{
	struct device_sums sums = { 0 };

	add_stream(&sums, DIRECTION_READ, depth / seconds_each, seconds_each, true);
	return sums;
}

static struct queueing read_queue(struct device_sums sums, const struct device_habits *habits)
{
	return queueing_measure(&sums, DIRECTION_READ, habits, 1, 1);
}

Test(queueing, one_request_at_a_time_never_queues)
{
	cr_assert_eq(read_queue(reads(1, 20e-6), &plain).queued, 0);
	cr_assert_eq(read_queue(reads(1, 10e-3), &plain).queued, 0);
}

Test(queueing, a_request_longer_than_the_interval_is_no_queue)
{
	struct device_sums sums = { 0 };

	add_stream(&sums, DIRECTION_READ, 1, 0.5, true);
	cr_assert_eq(queueing_measure(&sums, DIRECTION_READ, &plain, 0.01, 1).queued, 0);
}

Test(queueing, depth_is_a_queue_only_where_it_costs_time)
{
	struct queueing slow = read_queue(reads(32, 8e-3), &nvme);

	cr_assert_eq(read_queue(reads(32, 200e-6), &nvme).queued, 0);
	/* 1 ms of each 8 is the device's own. */
	cr_assert_float_eq(slow.queued, 28, 1e-3);
	cr_assert_float_eq(slow.delay, 7e-3, 1e-6);
	cr_assert_eq(slow.stall, 1);
}

Test(queueing, writeback_is_company_but_no_victim)
{
	struct device_sums sums = reads(1, 10e-3);

	add_stream(&sums, DIRECTION_WRITE, 6400, 10e-3, false);
	cr_assert_gt(read_queue(sums, &plain).stall, 0.9);
	cr_assert_eq(queueing_measure(&sums, DIRECTION_WRITE, &plain, 1, 1).queued, 0);
}

Test(queueing, a_burst_stalls_only_while_it_lasts)
{
	struct device_sums sums = reads(5, 10e-3);

	cr_assert_float_eq(queueing_measure(&sums, DIRECTION_READ, &plain, 1, 0.05).stall, 0.05,
			   1e-9);
}

Test(queueing, learns_that_network_storage_is_slow_alone_too)
{
	struct device_sums alone = reads(1, 1e-3), burst = reads(0.6, 1e-3);
	struct device_habits habits = plain;

	device_habits__learn(&habits, &burst, 1, 0.02);
	cr_assert_gt(read_queue(reads(8, 1e-3), &habits).queued, 5);
	device_habits__learn(&habits, &alone, 1, 1);
	cr_assert_eq(read_queue(reads(8, 1e-3), &habits).queued, 0);
	cr_assert_gt(read_queue(reads(64, 8e-3), &habits).queued, 50);
}

static struct device_sums since(const struct disk_stat *now, const struct disk_stat *before)
{
	struct device_sums sums = { 0 };

	disk_stat__count_since(now, before, &sums);
	return sums;
}

Test(disk_stat, slow_writes_that_nobody_awaited_are_no_queue)
{
	struct disk_stat before = { 0 };
	struct disk_stat now = { .requests = { 0, 6400 }, .milliseconds = { 0, 64000 } };
	struct device_sums sums = since(&now, &before);

	cr_assert_eq(sums.directions[DIRECTION_WRITE].requests, 6400);
	cr_assert_eq(queueing_measure(&sums, DIRECTION_WRITE, &nvme, 1, 1).queued, 0);
}

Test(disk_stat, with_iostats_off_the_tracers_counts_stay)
{
	struct disk_stat still = { .requests = { 70 } };
	struct device_sums sums = reads(32, 8e-3);

	disk_stat__count_since(&still, &still, &sums);
	cr_assert_eq(sums.directions[DIRECTION_READ].requests, 4000);
}

Test(disk_stat, milliseconds_wrap)
{
	struct disk_stat before = { .requests = { 10 }, .milliseconds = { UINT32_MAX - 1 } };
	struct disk_stat now = { .requests = { 14 }, .sectors = { 32 }, .milliseconds = { 6 } };
	struct direction_sums read = since(&now, &before).directions[DIRECTION_READ];

	cr_assert_eq(read.requests, 4);
	cr_assert_eq(read.bytes, 16384);
	cr_assert_eq(read.total_ns, 8000000);
}

Test(disk_stat, a_disk_made_anew_counts_from_zero)
{
	struct disk_stat before = { .requests = { 900, 900 }, .milliseconds = { 70, 70 } };
	struct disk_stat now = { .requests = { 3, 1000 }, .milliseconds = { 2, 5 } };
	struct device_sums sums = since(&now, &before);

	cr_assert_eq(sums.directions[DIRECTION_READ].requests, 3);
	cr_assert_eq(sums.directions[DIRECTION_WRITE].requests, 1000);
	cr_assert_eq(sums.directions[DIRECTION_WRITE].total_ns, 5000000);
}

Test(device_counters, sums_cpus_and_survives_a_wrapped_bucket)
{
	struct device_counters cpus[3] = { 0 }, seen = { 0 }, change;

	cpus[0].histograms.total[0][4] = UINT32_MAX;
	cpus[2].sums.flushes = 5;
	device_counters__advance(&seen, cpus, 3, &change);
	cpus[0].histograms.total[0][4] += 3;
	cpus[1].histograms.total[0][4] = 1;
	cpus[1].sums.flushes = 2;
	device_counters__advance(&seen, cpus, 3, &change);
	cr_assert_eq(change.histograms.total[0][4], 4);
	cr_assert_eq(change.sums.flushes, 2);
}
