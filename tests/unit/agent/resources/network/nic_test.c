#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/resources/network/nic.h"

static char directory[] = "/tmp/stalldx-nic-XXXXXX";
static const struct interface eth0 = { .key = INTERFACE_KEY(1, 2), .name = "eth0" };
static struct nic nic;
static struct nic_counters counters = { .after.key = INTERFACE_KEY(1, 2) };

static void put(const char *path, int number)
{
	FILE *file = fopen(path, "w");

	cr_assert(file);
	fprintf(file, "%d\n", number);
	fclose(file);
}

static uint64_t look(double now)
{
	return nic_counters__read(&counters, directory, &eth0)
		       ? nic__new_overflows(&nic, &counters, now)
		       : 0;
}

static void make_sysfs(void)
{
	cr_assert(mkdtemp(directory) && !chdir(directory));
	cr_assert(!mkdir("eth0", 0700) && !mkdir("eth0/statistics", 0700));
	put("eth0/ifindex", 2);
	put("eth0/statistics/rx_missed_errors", 1000);
	cr_assert_eq(look(100), 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static void remove_sysfs(void)
{
	nftw(directory, remove_entry, 4, FTW_DEPTH);
}

TestSuite(nic, .init = make_sysfs, .fini = remove_sysfs);

Test(nic, a_drop_in_two_counters_counts_once)
{
	put("eth0/statistics/rx_missed_errors", 1030);
	put("eth0/statistics/rx_fifo_errors", 1030);
	put("eth0/statistics/rx_dropped", 99999);
	cr_assert_eq(look(101), 30);
}

Test(nic, a_reset_is_a_new_baseline)
{
	put("eth0/statistics/rx_missed_errors", 5);
	cr_assert_eq(look(101), 0);
	put("eth0/statistics/rx_missed_errors", 9);
	cr_assert_eq(look(102), 4);
}

Test(nic, old_drops_are_not_reported_as_new)
{
	put("eth0/statistics/rx_missed_errors", 5000);
	cr_assert_eq(look(3600), 0);
}

Test(nic, a_namesake_is_not_read)
{
	put("eth0/ifindex", 3);
	put("eth0/statistics/rx_missed_errors", 5000);
	cr_assert_eq(look(101), 0);
}

/* A look at a driver that has only rx_dropped, while the stack's part goes from `from` to `to`. */
static uint64_t look_at_dropped(int dropped, int from, int to)
{
	put("eth0/statistics/rx_missed_errors", 0);
	put("eth0/statistics/rx_dropped", dropped);
	counters.before.stack_drops = from;
	counters.after.stack_drops = to;
	return look(101);
}

static void start_with_dropped(int dropped, int from, int to)
{
	nic = (struct nic){ 0 };
	cr_assert_eq(look_at_dropped(dropped, from, to), 0);
}

Test(nic, the_drivers_part_of_rx_dropped_is_an_overflow)
{
	start_with_dropped(700, 200, 200);
	cr_assert_eq(look_at_dropped(1000, 200, 200), 300);
	cr_assert_eq(look_at_dropped(1050, 240, 240), 10);
	/* The driver starts again from zero, and the stack does not. */
	cr_assert_eq(look_at_dropped(245, 240, 240), 0);
	cr_assert_eq(look_at_dropped(249, 240, 240), 4);
}

Test(nic, a_flood_of_unknown_frames_is_none_whenever_it_is_read)
{
	start_with_dropped(1000, 1000, 1900);
	cr_assert_eq(look_at_dropped(5900, 5000, 5900), 0);
	cr_assert_eq(look_at_dropped(9000, 9000, 9900), 0);
	cr_assert_eq(look_at_dropped(12000, 12000, 12000), 0);
	cr_assert_eq(look_at_dropped(15070, 15000, 15000), 70);
}

Test(nic, an_overflow_that_a_flood_hides_is_counted_later_and_once)
{
	start_with_dropped(0, 0, 0);
	cr_assert_eq(look_at_dropped(1100, 1000, 1060), 40);
	cr_assert_eq(look_at_dropped(2100, 2000, 2090), 0);
	cr_assert_eq(look_at_dropped(3100, 3000, 3000), 60);
}

Test(nic, what_xdp_drops_is_no_overflow)
{
	start_with_dropped(0, 0, 0);
	counters.after.runs_xdp = true;
	cr_assert_eq(look_at_dropped(5000, 0, 0), 0);
	counters.after.runs_xdp = false;
	cr_assert_eq(look_at_dropped(5020, 0, 0), 20);
}
