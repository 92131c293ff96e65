/* Samples here are made up, to test the judging and not the model's accuracy. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#include "agent/core/classifier/classifier.h"
#include "agent/core/classifier/consensus.h"
#include "agent/core/classifier/debounce.h"
#include "util/text.h"

static struct sample sample;
static struct verdict verdict;

static void start_quiet_sample(void)
{
	sample__clear(&sample);
	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++)
		sample.features[feature] = 0;
	sample.features[FEATURE_sample_length] = sample.elapsed = 1;
}

static void charge(const char *comm, enum account account, uint64_t place, uint64_t amount)
{
	struct charge added = {
		.key = { .workload = *comm, .place = place, .account = account },
		.entry = { .amount = amount, .process_bits = 1, .workload.pid = *comm },
		.cgroup = NO_PLACE
	};

	text_copy(added.key.comm, sizeof(added.key.comm), comm);
	text_copy(added.entry.workload.comm, sizeof(added.entry.workload.comm), comm);
	sample__add_charge(&sample, &added);
}

static void assess(void)
{
	struct classifier *classifier = classifier__open(NULL);

	classifier__assess(classifier, &sample, &verdict);
	classifier__close(classifier);
}

/* Of 64 places the 38th is returned, for the caller to make it the bad one. */
static int add_64_places(enum place_kind kind, enum feature feature)
{
	char name[8];

	for (int i = 0; i < 64; i++) {
		snprintf(name, sizeof(name), "%d", i);
		sample__note_worst(&sample, sample__add_place(&sample, kind, i + 1, name), feature,
				   0);
	}
	return 37;
}

static void release_sample(void)
{
	sample__release(&sample);
}

TestSuite(verdict, .init = start_quiet_sample, .fini = release_sample);

Test(verdict, one_starved_cpu_among_64_is_found_with_its_own_culprit)
{
	int starved = add_64_places(PLACE_CPU, FEATURE_runq_waiters_worst);

	sample__note_worst(&sample, starved, FEATURE_runq_waiters_worst, 3);
	sample__note_worst(&sample, starved, FEATURE_runq_long_waiters_worst, 3);
	sample__note_worst(&sample, starved, FEATURE_cpu_busy_worst, 1);
	sample.features[FEATURE_cpu_busy] = 1.0F / 64;
	charge("elsewhere", ACCOUNT_cpu_use, 1, 900);
	charge("encoder", ACCOUNT_cpu_use, starved + 1, 100);
	assess();
	cr_assert_eq(verdict.finding_count, 1);
	cr_assert_str_eq(verdict.findings[0].name, "runqueue");
	cr_assert_str_eq(verdict.findings[0].where, "cpu 37");
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_HIGH);
	cr_assert_str_eq(verdict.findings[0].culprits[0].comm, "encoder");
}

Test(verdict, a_queue_of_short_turns_is_not_high)
{
	sample.features[FEATURE_runq_waiters_worst] = 4;
	sample.features[FEATURE_cpu_busy_worst] = 1;
	assess();
	cr_assert_str_eq(verdict.findings[0].name, "runqueue");
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_MEDIUM);
}

/* Of an `encoder` whose processes are these bits, and which holds up a `web`. */
static const char *advice_on_hog(const char *cgroup, uint64_t process_bits)
{
	start_quiet_sample();
	sample.features[FEATURE_runq_waiters_worst] = 3;
	sample.features[FEATURE_runq_long_waiters_worst] = 3;
	sample.features[FEATURE_cpu_busy_worst] = 1;
	charge("encoder", ACCOUNT_cpu_use, 1, 900000000);
	charge("web", ACCOUNT_cpu_wait, 1, 500000000);
	sample.charges->cgroup = sample__add_place(&sample, PLACE_CGROUP, 7, cgroup);
	sample.charges->entry.process_bits = process_bits;
	assess();
	return verdict.findings[0].advice;
}

Test(verdict, advice_on_a_cpu_hog_reaches_its_workers)
{
	cr_assert(strstr(advice_on_hog("/", 1), "diagnose pid 101)"));
	cr_assert(strstr(advice_on_hog("/", 7), "diagnose name encoder)"));
	cr_assert(strstr(advice_on_hog("/", 7), "-p 101 --ppid 101)"));
	cr_assert(strstr(advice_on_hog("/system.slice/a.service", 7), "service a.service)"));
}

Test(verdict, advice_on_a_cpu_hog_lowers_the_weight_of_its_cgroup)
{
	cr_assert(strstr(advice_on_hog("/system.slice/a\\x2db.service", 1),
			 "set-property 'a\\x2db.service' CPUWeight=1"));
	cr_assert(strstr(advice_on_hog("/lxc.payload.db", 1), "its container's"));
}

static void queue_reads(int device)
{
	sample__note_worst(&sample, device, FEATURE_disk_read_queued, 30);
	sample__note_worst(&sample, device, FEATURE_disk_read_stall, 1);
	sample__note_worst(&sample, device, FEATURE_disk_read_delay, 20);
}

Test(verdict, one_queueing_disk_among_64_is_found)
{
	queue_reads(add_64_places(PLACE_DEVICE, FEATURE_disk_read_stall));
	assess();
	cr_assert_eq(verdict.finding_count, 1);
	cr_assert_str_eq(verdict.findings[0].name, "disk_read");
	cr_assert_str_eq(verdict.findings[0].where, "device 37");
}

Test(verdict, each_full_mount_has_a_finding_with_its_own_writer)
{
	static const char *const names[] = { "/roomy", "/old", "/log" };
	static const float used[] = { 0.5F, 0.97F, 0.999F };

	for (int i = 0; i < 3; i++)
		sample__note_worst(&sample,
				   sample__add_place(&sample, PLACE_MOUNT, i + 1, names[i]),
				   FEATURE_fs_space_used, used[i]);
	charge("logger", ACCOUNT_filesystem_use, 3, 100);
	assess();
	cr_assert_eq(verdict.finding_count, 2);
	cr_assert_str_eq(verdict.findings[0].where, "mount /log");
	cr_assert_str_eq(verdict.findings[0].culprits[0].comm, "logger");
	cr_assert_str_eq(verdict.findings[1].where, "mount /old");
	cr_assert_eq(verdict.findings[1].severity, SEVERITY_MEDIUM);
	cr_assert_float_eq(verdict.findings[1].evidence[0].value, 0.97, 1e-6);
	cr_assert_eq(verdict.findings[1].culprit_count, 0);
}

Test(verdict, a_place_does_not_inherit_the_severity_of_one_that_was_mended)
{
	struct classifier *classifier = classifier__open(NULL);

	sample__note_worst(&sample, sample__add_place(&sample, PLACE_MOUNT, 1, "/var"),
			   FEATURE_fs_space_used, 0.995);
	classifier__assess(classifier, &sample, &verdict);
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_HIGH);
	start_quiet_sample();
	sample__note_worst(&sample, sample__add_place(&sample, PLACE_MOUNT, 2, "/data"),
			   FEATURE_fs_space_used, 0.92);
	classifier__assess(classifier, &sample, &verdict);
	cr_assert_str_eq(verdict.findings[0].where, "mount /data");
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_LOW);
	classifier__close(classifier);
}

Test(verdict, a_writer_that_crowds_reads_out_is_limited_in_its_writes)
{
	queue_reads(sample__add_place(&sample, PLACE_DEVICE, 5, "sda"));
	sample.features[FEATURE_disk_operations] = 5000;
	charge("import", ACCOUNT_disk_read_use, 5, 100);
	sample.charges->cgroup = sample__add_place(&sample, PLACE_CGROUP, 7, "/a.service");
	assess();
	cr_assert(strstr(verdict.findings[0].advice, "'IOWriteBandwidthMax=/dev/sda RATE'"));
}

Test(verdict, a_quota_harms_nobody_while_it_holds_back_only_work_that_asked_to_wait)
{
	sample__note_worst(&sample, sample__add_place(&sample, PLACE_CGROUP, 7, "/batch"),
			   FEATURE_quota_throttled_worst, 0.8);
	charge("backup", ACCOUNT_quota_wait, 7, 500000000);
	sample.charges->entry.workload.nice = 19;
	assess();
	cr_assert_str_eq(verdict.findings[0].name, "cpu_throttle");
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_LOW);
	charge("web", ACCOUNT_quota_wait, 7, 300000000);
	assess();
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_HIGH);
}

Test(verdict, a_cause_comes_before_the_worse_fault_that_it_drives)
{
	queue_reads(sample__add_place(&sample, PLACE_DEVICE, 5, "sda"));
	sample.features[FEATURE_major_fault_stall] = 0.4F;
	sample.features[FEATURE_major_fault_of_work] = 0.8F;
	charge("java", ACCOUNT_major_fault_stall, 0, 400000000);
	charge("java", ACCOUNT_disk_read_use, 5, 100);
	assess();
	cr_assert_eq(verdict.finding_count, 2);
	cr_assert_str_eq(verdict.findings[0].name, "page_in");
	cr_assert_eq(verdict.findings[1].caused_by, FAULT_page_in);
	cr_assert(strstr(verdict.findings[1].summary, "caused by page_in"));
}

static void queue_writes(int device, float queued, float stall, float delay)
{
	sample__note_worst(&sample, device, FEATURE_disk_write_queued, queued);
	sample__note_worst(&sample, device, FEATURE_disk_write_stall, stall);
	sample__note_worst(&sample, device, FEATURE_disk_write_delay, delay);
	sample__note(&sample, device, FEATURE_disk_operations, 5000);
}

Test(verdict, a_fast_disks_queue_is_as_severe_as_a_bystander_suffers)
{
	queue_writes(sample__add_place(&sample, PLACE_DEVICE, 5, "nvme0n1"), 6, 1, 0.3F);
	charge("import", ACCOUNT_disk_write_use, 5, 100);
	charge("import", ACCOUNT_disk_write_wait, 5, 1000000000);
	assess();
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_LOW);
	charge("database", ACCOUNT_disk_write_wait, 5, 300000000);
	assess();
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_MEDIUM);
	charge("database", ACCOUNT_disk_write_wait, 5, 300000000);
	assess();
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_HIGH);
}

Test(verdict, workers_that_wait_far_longer_than_usual_are_harmed)
{
	int device = sample__add_place(&sample, PLACE_DEVICE, 5, "nvme0n1");

	queue_writes(device, 6, 0.8F, 0.4F);
	charge("database", ACCOUNT_disk_write_use, 5, 100);
	charge("database", ACCOUNT_disk_write_wait, 5, 900000000);
	sample.charges[1].entry.process_bits = 7;
	sample__add_tally(&sample, "disk_usual_write_ns", device, "", 400000);
	assess();
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_LOW);
	sample.tallies[0].count = 50000;
	assess();
	cr_assert_eq(verdict.findings[0].severity, SEVERITY_MEDIUM);
	cr_assert(strstr(verdict.findings[0].summary, "usually takes"));
}

Test(verdict, a_queue_below_a_loop_device_is_named_where_its_owners_are_known)
{
	int disk = sample__add_place(&sample, PLACE_DEVICE, 5, "sda");
	int loop = sample__add_place(&sample, PLACE_DEVICE, 6, "loop0");

	queue_writes(disk, 30, 1, 20);
	queue_writes(loop, 1, 1, 1);
	sample__note(&sample, disk, FEATURE_disk_write_bytes, 9e7);
	sample__note(&sample, loop, FEATURE_disk_write_bytes, 8e7);
	assess();
	cr_assert_str_eq(verdict.findings[0].where, "device loop0");
	sample.readings[sample.reading_count - 1].value = 1e6F;
	assess();
	cr_assert_str_eq(verdict.findings[0].where, "device sda");
}

Test(verdict, a_cpu_hog_that_also_waits_for_a_disk_is_not_its_effect)
{
	queue_writes(sample__add_place(&sample, PLACE_DEVICE, 5, "sda"), 30, 1, 20);
	sample.features[FEATURE_runq_waiters_worst] = 3;
	sample.features[FEATURE_runq_long_waiters_worst] = 3;
	sample.features[FEATURE_cpu_busy_worst] = 1;
	charge("import", ACCOUNT_disk_write_use, 5, 100);
	charge("encoder", ACCOUNT_disk_write_use, 5, 2);
	charge("encoder", ACCOUNT_disk_write_wait, 5, 200000000);
	charge("encoder", ACCOUNT_cpu_use, 1, 900);
	assess();
	cr_assert_str_eq(verdict.findings[1].name, "runqueue");
	cr_assert_eq(verdict.findings[1].caused_by, -1);
	charge("import", ACCOUNT_cpu_use, 1, 9000);
	assess();
	cr_assert_eq(verdict.findings[1].caused_by, FAULT_disk_write);
}

Test(verdict, parties_outlast_a_rest_in_which_the_worst_place_moves)
{
	struct classifier *classifier = classifier__open(NULL);

	queue_reads(sample__add_place(&sample, PLACE_DEVICE, 5, "sda"));
	charge("scan", ACCOUNT_disk_read_use, 5, 100);
	classifier__assess(classifier, &sample, &verdict);
	start_quiet_sample();
	queue_reads(sample__add_place(&sample, PLACE_DEVICE, 6, "sdb"));
	classifier__assess(classifier, &sample, &verdict);
	cr_assert_eq(verdict.findings[0].culprit_count, 1);
	cr_assert_str_eq(verdict.findings[0].culprits[0].comm, "scan");
	classifier__close(classifier);
}

Test(verdict, a_quotas_culprit_stays_while_its_threads_are_not_reached)
{
	struct classifier *classifier = classifier__open(NULL);

	for (int i = 0; i < 5; i++) {
		int group;

		start_quiet_sample();
		group = sample__add_place(&sample, PLACE_CGROUP, 7, "/batch");
		sample__note_worst(&sample, group, FEATURE_quota_throttled_worst, 0.8);
		charge(i ? "" : "report", ACCOUNT_quota_use, 7, 100);
		sample.charges->key.cgroup = 7;
		sample.charges->cgroup = group;
		classifier__assess(classifier, &sample, &verdict);
		cr_assert_str_eq(verdict.findings[0].culprits[0].comm, "report");
	}
	classifier__close(classifier);
}

Test(verdict, a_few_refaults_harm_light_work_and_not_busy_work)
{
	sample.features[FEATURE_cache_refault_stall] = 0.05F;
	sample.features[FEATURE_cache_refault_of_work] = 0.05F;
	assess();
	cr_assert_eq(verdict.finding_count, 0);
	sample.features[FEATURE_cache_refault_of_work] = 0.5F;
	assess();
	cr_assert_str_eq(verdict.findings[0].name, "cache_thrash");
}

Test(verdict, a_failed_collector_costs_only_its_own_faults)
{
	strcpy(sample.failures[RESOURCE_filesystem], "no mounts");
	sample.features[FEATURE_fs_space_used] = sample.features[FEATURE_fs_inodes_used] = NAN;
	assess();
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		cr_assert_eq(!!isnan(verdict.probabilities[fault]), fault == FAULT_disk_full);
	cr_assert_str_eq(verdict.not_assessed[FAULT_disk_full], "no mounts");
}

Test(verdict, a_blind_spot_rules_nothing_out_and_its_zero_is_missing)
{
	sample__note_blind_spot(&sample, FEATURE_cache_miss_stall, "bypassed");
	assess();
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		cr_assert_eq(!!isnan(verdict.probabilities[fault]), fault == FAULT_cache_read);
	cr_assert_str_eq(verdict.not_assessed[FAULT_cache_read], "bypassed");
	cr_assert(isnan(sample.features[FEATURE_cache_miss_stall]));
	cr_assert(isnan(sample.features[FEATURE_MEAN(FEATURE_cache_miss_stall)]));
	cr_assert_eq(verdict.finding_count, 0);
}

Test(verdict, a_fault_that_is_seen_beside_a_blind_spot_is_named)
{
	sample__note_blind_spot(&sample, FEATURE_cache_miss_stall, "bypassed");
	sample.features[FEATURE_cache_miss_stall] = 0.9F;
	assess();
	cr_assert_eq(verdict.finding_count, 1);
	cr_assert_str_eq(verdict.findings[0].name, "cache_read");
	cr_assert_gt(verdict.probabilities[FAULT_cache_read], 0.5);
}

/* Of samples that have a blind spot where `blind` has an x. */
static bool ruled_out_over(const char *blind)
{
	struct consensus *consensus = consensus__new();
	bool ruled_out;

	for (; *blind; blind++) {
		start_quiet_sample();
		if (*blind == 'x')
			sample__note_blind_spot(&sample, FEATURE_fs_space_used, "unreadable");
		assess();
		consensus__add(consensus, &verdict);
	}
	verdict__copy(&verdict, consensus__verdict(consensus));
	ruled_out = !isnan(verdict.probabilities[FAULT_disk_full]);
	consensus__free(consensus);
	return ruled_out;
}

Test(verdict, it_takes_most_samples_to_rule_a_fault_out)
{
	cr_assert(ruled_out_over("..x"));
	cr_assert_not(ruled_out_over("xx."));
	cr_assert_str_eq(verdict.not_assessed[FAULT_disk_full], "unreadable");
}

Test(verdict, a_fault_of_a_few_samples_is_neither_named_nor_ruled_out)
{
	struct consensus *consensus = consensus__new();
	json_t *brief;

	for (int i = 0; i < 12; i++) {
		start_quiet_sample();
		sample.features[FEATURE_fs_space_used] = i < 2 ? 0.99F : 0.5F;
		assess();
		consensus__add(consensus, &verdict);
	}
	verdict__copy(&verdict, consensus__verdict(consensus));
	brief = verdict__seen_briefly(&verdict);
	cr_assert(!verdict.finding_count && json_array_size(brief) == 1);
	cr_assert_str_eq(json_string_value(json_array_get(brief, 0)), "disk_full");
	json_decref(brief);
	consensus__free(consensus);
}

static size_t diagnosed(const char *samples)
{
	struct classifier *classifier = classifier__open(NULL);
	struct consensus *consensus = consensus__new();
	size_t count;

	for (; *samples; samples++) {
		start_quiet_sample();
		sample.features[FEATURE_lock_waiters] = *samples == 'x';
		classifier__assess(classifier, &sample, &verdict);
		consensus__add(consensus, &verdict);
	}
	count = consensus__verdict(consensus)->finding_count;
	consensus__free(consensus);
	classifier__close(classifier);
	return count;
}

Test(verdict, a_diagnosis_names_what_shows_in_most_samples_and_goes_on)
{
	cr_assert_eq(diagnosed("..xxx"), 1);
	cr_assert_eq(diagnosed("...xx") + diagnosed("..xx.") + diagnosed(".xx.."), 0);
}

Test(verdict, the_stock_model_reads_only_scale_free_features)
{
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		for (const struct fault_input *input = fault_infos[fault]->inputs; input->direction;
		     input++)
			cr_assert(fault_infos[fault]->rule ||
				  feature_infos[input->feature].scale == SCALE_FREE);
}

Test(debounce, a_spike_raises_nothing_and_a_lull_clears_nothing)
{
	static const char *const seen = "..x..xxx.x..x....", *const held = "......xxxxxxxx...";
	struct debounce debounce = { 0 };

	for (int i = 0; seen[i]; i++)
		cr_assert_eq(debounce__holds(&debounce, seen[i] == 'x', 1), held[i] == 'x',
			     "sample %d", i);
}

Test(debounce, one_long_sample_is_enough_and_so_is_a_short_first_one)
{
	struct debounce minutes = { 0 }, glance = { 0 };

	cr_assert_not(debounce__holds(&minutes, 0, 60));
	cr_assert(debounce__holds(&minutes, 1, 60));
	cr_assert_not(debounce__holds(&minutes, 0, 60));
	cr_assert(debounce__holds(&glance, 1, 0.05F));
}
