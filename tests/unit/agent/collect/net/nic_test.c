#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/collect/net/nic.h"

static char directory[] = "/tmp/stalldx-nic-XXXXXX";
static const struct interface eth0 = { .key = INTERFACE_KEY(1, 2), .name = "eth0" };
static struct nic nic;

static void put(const char *path, int number)
{
	FILE *file = fopen(path, "w");

	cr_assert(file);
	fprintf(file, "%d\n", number);
	fclose(file);
}

static void make_sysfs(void)
{
	cr_assert(mkdtemp(directory) && !chdir(directory));
	cr_assert(!mkdir("eth0", 0700) && !mkdir("eth0/statistics", 0700));
	put("eth0/ifindex", 2);
	put("eth0/statistics/rx_missed_errors", 1000);
	cr_assert_eq(nic__new_overflows(&nic, directory, &eth0, 100), 0);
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
	cr_assert_eq(nic__new_overflows(&nic, directory, &eth0, 101), 30);
}

Test(nic, a_reset_is_a_new_baseline)
{
	put("eth0/statistics/rx_missed_errors", 5);
	cr_assert_eq(nic__new_overflows(&nic, directory, &eth0, 101), 0);
	put("eth0/statistics/rx_missed_errors", 9);
	cr_assert_eq(nic__new_overflows(&nic, directory, &eth0, 102), 4);
}

Test(nic, old_drops_are_not_reported_as_new)
{
	put("eth0/statistics/rx_missed_errors", 5000);
	cr_assert_eq(nic__new_overflows(&nic, directory, &eth0, 3600), 0);
}

Test(nic, a_namesake_is_not_read)
{
	put("eth0/ifindex", 3);
	put("eth0/statistics/rx_missed_errors", 5000);
	cr_assert_eq(nic__new_overflows(&nic, directory, &eth0, 101), 0);
}
