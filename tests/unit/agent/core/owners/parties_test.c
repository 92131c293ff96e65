#include "agent/core/owners/parties.h"

#include <criterion/criterion.h>
#include <math.h>

#include "util/text.h"

static struct sample sample;
static struct party parties[PARTIES_MAX];

static void start_sample(void)
{
	sample__clear(&sample);
	sample.elapsed = 1;
}

static void release_sample(void)
{
	sample__release(&sample);
}

TestSuite(parties, .init = start_sample, .fini = release_sample);

/* To the workload of that pid and name, for a process called `comm`. With pid 0, to nobody. */
static struct charge *charge(int pid, const char *head, const char *comm, enum account account,
			     uint64_t amount)
{
	struct charge added = {
		.key = { .workload = pid, .account = account },
		.entry = { .amount = amount,
			   .process_bits = 1ULL << sample.charge_count % 64,
			   .workload = { pid, 1, 33, 5, .parent_comm = "init" } },
		.cgroup = NO_PLACE,
	};

	text_copy(added.key.comm, COMM_LENGTH, comm);
	text_copy(added.entry.workload.comm, COMM_LENGTH, head);
	sample__add_charge(&sample, &added);
	return &sample.charges[sample.charge_count - 1];
}

static size_t rank(enum account account)
{
	return parties_rank(&sample, account, NO_PLACE, parties);
}

Test(parties, a_workload_adds_up_over_names_places_and_cgroups)
{
	charge(10, "backup.sh", "grep", ACCOUNT_dirtying, 20)->key.place = 1;
	charge(10, "backup.sh", "sed", ACCOUNT_dirtying, 15)->key.place = 2;
	charge(10, "backup.sh", "sed", ACCOUNT_dirtying, 15)->key.cgroup = 3;
	charge(10, "backup.sh", "backup.sh", ACCOUNT_dirtying, 5);
	charge(10, "backup.sh", "", ACCOUNT_dirtying, 5);
	charge(10, "backup.sh", "cat", ACCOUNT_cold_read, 500);
	charge(20, "java", "java", ACCOUNT_dirtying, 40);
	cr_assert_eq(rank(ACCOUNT_dirtying), 2);
	cr_assert_str_eq(parties[0].comm, "backup.sh");
	cr_assert(parties[0].pid == 10 && parties[0].processes == 5);
	cr_assert(parties[0].uid == 33 && parties[0].nice == 5 && parties[0].parent_pid == 1);
	cr_assert_str_eq(parties[0].parent_comm, "init");
	cr_assert_float_eq(parties[0].share, 0.6, 1e-6);
	cr_assert_eq(parties[0].children.count, 2);
	cr_assert_str_eq(parties[0].children.of[0], "sed");
	cr_assert_str_eq(parties[0].children.of[1], "grep");
	cr_assert_eq(parties[1].children.count, 0);
}

Test(parties, neither_a_name_nor_a_reused_pid_makes_a_workload)
{
	charge(10, "python3", "python3", ACCOUNT_cpu_use, 35);
	charge(20, "python3", "python3", ACCOUNT_cpu_use, 30);
	charge(20, "python3", "python3", ACCOUNT_cpu_use, 20)->key.workload |= 1ULL << 32;
	cr_assert_eq(rank(ACCOUNT_cpu_use), 3);
	cr_assert_not(party__same(&parties[0], &parties[1]));
}

Test(parties, strays_of_one_name_have_no_pid)
{
	charge(10, "crasher", "crasher", ACCOUNT_cpu_use, 50);
	charge(11, "crasher", "crasher", ACCOUNT_cpu_use, 30)->key.workload = 10;
	cr_assert_eq(rank(ACCOUNT_cpu_use), 1);
	cr_assert(parties[0].pid == 0 && parties[0].processes == 2);
}

Test(parties, who_asks_for_more_than_a_fair_share_is_blamed_and_not_the_biggest)
{
	charge(10, "service", "service", ACCOUNT_cpu_use, 1000);
	charge(20, "script", "sed", ACCOUNT_cpu_use, 900);
	charge(20, "script", "grep", ACCOUNT_cpu_wait, 2100);
	cr_assert_eq(rank(ACCOUNT_cpu_use), 1);
	cr_assert_str_eq(parties[0].comm, "script");
	cr_assert_float_eq(parties[0].share, 2.7 / 3.7, 1e-6);
}

Test(parties, a_service_is_not_blamed_while_a_new_script_still_counts_as_its_shell)
{
	charge(10, "bash", "sed", ACCOUNT_cpu_use, 120);
	charge(20, "script", "sed", ACCOUNT_cpu_use, 110)->entry.workload.parent_pid = 10;
	charge(30, "service", "service", ACCOUNT_cpu_use, 70);
	cr_assert_eq(rank(ACCOUNT_cpu_use), 2);
	cr_assert_str_eq(parties[1].comm, "script");
}

Test(parties, a_smaller_crowd_is_blamed_beside_a_larger_one)
{
	charge(10, "build", "cc1", ACCOUNT_cpu_use, 12e9);
	charge(20, "encoder", "encoder", ACCOUNT_cpu_use, 3e9);
	charge(30, "service", "service", ACCOUNT_cpu_use, 1e9);
	cr_assert_eq(rank(ACCOUNT_cpu_use), 2);
	cr_assert_str_eq(parties[1].comm, "encoder");
}

Test(parties, the_starved_are_not_blamed_for_their_waiting)
{
	charge(10, "realtime", "realtime", ACCOUNT_cpu_use, 900);
	charge(20, "service", "service", ACCOUNT_cpu_use, 100);
	charge(20, "service", "service", ACCOUNT_cpu_wait, 30000);
	charge(30, "stuck", "stuck", ACCOUNT_cpu_wait, 30000);
	cr_assert_eq(rank(ACCOUNT_cpu_use), 1);
	cr_assert_str_eq(parties[0].comm, "realtime");
}

Test(parties, what_is_nobodys_counts_in_the_total_and_is_never_named)
{
	charge(0, "", "(overflow)", ACCOUNT_net_out_wait, 60);
	charge(0, "", "(unattributed)", ACCOUNT_net_out_wait, 30)->key.place = 1;
	cr_assert_eq(rank(ACCOUNT_net_out_wait), 0);
	charge(10, "upload", "upload", ACCOUNT_net_out_wait, 10);
	cr_assert_eq(rank(ACCOUNT_net_out_wait), 1);
	cr_assert_float_eq(parties[0].share, 0.1, 1e-6);
}

Test(parties, a_cgroup_stands_in_where_no_process_is_known)
{
	struct charge *held = charge(0, "", "", ACCOUNT_io_limit_use, 10);

	held->key.cgroup = 9;
	held->cgroup = sample__add_place(&sample, PLACE_CGROUP, 9, "/batch");
	cr_assert_eq(rank(ACCOUNT_io_limit_use), 1);
	cr_assert_str_eq(parties[0].cgroup, "/batch");
	cr_assert(!parties[0].pid && parties[0].uid == -1 && isnan(parties[0].nice));
}

Test(parties, thousands_of_small_workloads_do_not_hide_a_late_large_one)
{
	for (int pid = 100; pid < 5100; pid++)
		charge(pid, "small", "small", ACCOUNT_cpu_use, 1);
	charge(9000, "large", "large", ACCOUNT_cpu_use, 1250);
	cr_assert_eq(rank(ACCOUNT_cpu_use), 1);
	cr_assert_eq(parties[0].pid, 9000);
	cr_assert_float_eq(parties[0].share, 0.2, 1e-6);
}

Test(parties, sameness_goes_by_pid_and_in_old_rows_by_cgroup)
{
	struct party by_cpu = { .pid = 10, .comm = "cc1", .cgroup = "/build" };
	struct party by_memory = { .pid = 10, .comm = "cc1", .cgroup = "/" };
	struct party old = { .pid = 11, .comm = "cc1", .cgroup = "/build", .children.count = -1 };
	struct party older = old;

	older.pid = 12;
	cr_assert(party__same(&by_cpu, &by_memory));
	cr_assert(party__same(&old, &older) && party__same(&old, &by_cpu));
	cr_assert_not(party__same(&old, &by_memory));
}
