/* Who hears of what, and when. Nothing is sent: the outboxes are read. */
#include <criterion/criterion.h>
#include <event2/buffer.h>
#include <string.h>

#include "tests/unit/agent/daemon/alerts/example.h"

#define HOOK(name) "[hook " name "]\ncommand = /bin/true\n"

static const struct outbox *outbox_of(const char *name)
{
	pager__for_each_hook(&paging, hook)
		if (!strcmp(hook->config->name, name))
			return &hook->outbox;
	abort();
}

static json_t *page_of(const struct entry *entry)
{
	return json_object_get(journal_parse(entry->row), "page");
}

static const char *heard(const char *hook)
{
	static char text[1 << 16];
	int length = 0;

	*text = '\0';
	for (const struct entry *each = outbox_of(hook)->waiting; each; each = each->next) {
		const json_t *page = page_of(each);

		length += sprintf(text + length, "%s%s %ld", length ? ", " : "",
				  json_string_value(json_object_get(page, "reason"))
					  ?: json_text_at(page, "event"),
				  incident_id(page));
	}
	return text;
}

#define assert_heard(hook, expected) cr_assert_str_eq(heard(hook), expected, "%s", heard(hook))

static const char *metrics(bool names)
{
	struct exposition out = { evbuffer_new(), NULL };

	counters__write(&paging.counters, names, &out);
	evbuffer_add(out.text, "", 1);
	return (const char *)evbuffer_pullup(out.text, -1);
}

#define assert_metric(line) cr_assert(strstr(metrics(true), "\nstalldx_" line "\n"), line)

static void writes(enum severity severity, const char *culprit, int seconds)
{
	paging_holds("disk_write", severity, "disk vda", culprit);
	paging_pass(seconds);
}

Test(pager, each_hook_hears_what_its_filters_select)
{
	struct finding *finding;

	paging_configure(HOOK("all") HOOK("disks") "fault = net_in, disk_*\n"		 //
			 HOOK("var") "place = /var/\n" HOOK("grave") "severity = high\n" //
			 HOOK("db") "service = postgresql\n"				 //
			 HOOK("both") "fault = disk_full\nplace = vda\n");
	paging_holds("disk_full", SEVERITY_LOW, "mount /var", NULL);
	paging_pass(1);
	writes(SEVERITY_MEDIUM, "backup.service", 2);
	assert_heard("grave", "");
	assert_heard("db", "");
	finding = paging_holds("disk_write", SEVERITY_HIGH, "disk vda", "backup.service");
	finding->victim_count = 1;
	strcpy(finding->victims[0].service, "postgresql.service");
	paging_pass(1);
	paging_pass(20);
	assert_heard("all", "open 1, open 2, update 2, ended 1, ended 2");
	assert_heard("disks", "open 1, open 2, update 2, ended 1, ended 2");
	assert_heard("var", "open 1, ended 1");
	assert_heard("grave", "open 2, ended 2");
	assert_heard("db", "open 2, ended 2");
	assert_heard("both", "");
}

Test(pager, the_least_duration_counts_at_the_hooks_severity_and_spares_events)
{
	paging_configure(HOOK("a") "severity = medium\nmin_duration = 8s\n");
	writes(SEVERITY_HIGH, NULL, 5);
	paging_pass(20);
	writes(SEVERITY_LOW, NULL, 30);
	writes(SEVERITY_MEDIUM, NULL, 8);
	assert_heard("a", "");
	writes(SEVERITY_MEDIUM, NULL, 1);
	paging_holds("oom_kill", SEVERITY_HIGH, "host", NULL);
	paging_pass(1);
	assert_heard("a", "open 2, open 3");
}

Test(pager, a_page_ends_when_the_incident_stays_too_mild_for_its_hook)
{
	paging_configure(HOOK("a") "severity = high\n");
	writes(SEVERITY_HIGH, NULL, 5);
	writes(SEVERITY_LOW, NULL, 290);
	assert_heard("a", "open 1");
	writes(SEVERITY_LOW, NULL, 100);
	writes(SEVERITY_HIGH, NULL, 1);
	assert_heard("a", "open 1, eased 1, open 1");
	assert_metric("alert_seconds_total{fault=\"disk_write\",at_least=\"high\"} 6");
}

Test(pager, an_ignore_rule_waits_for_the_culprit_and_lets_others_page)
{
	paging_configure(HOOK("a") "[ignore backup]\nservice = backup\nseverity = medium\n");
	writes(SEVERITY_MEDIUM, NULL, 2);
	writes(SEVERITY_MEDIUM, "backup.service", 20);
	writes(SEVERITY_MEDIUM, "cron.service", 2);
	writes(SEVERITY_MEDIUM, "backup.service", 20);
	assert_heard("a", "");
	assert_metric("alert_incidents_total{fault=\"disk_write\",at_least=\"medium\"} 0");
	assert_metric("fault_incidents_total{fault=\"disk_write\"} 1");
	assert_metric("fault_seconds_total{fault=\"disk_write\"} 44");
	writes(SEVERITY_MEDIUM, "cron.service", 6);
	writes(SEVERITY_MEDIUM, "backup.service", 20);
	paging_pass(20);
	assert_heard("a", "open 1, ended 1");
	writes(SEVERITY_HIGH, "backup.service", 1);
	assert_heard("a", "open 1, ended 1, open 2");
}

Test(pager, a_reload_does_not_make_an_old_rule_end_a_page)
{
	paging_configure(HOOK("a") "[ignore]\nservice = backup\n");
	writes(SEVERITY_MEDIUM, "cron.service", 8);
	paging_configure(HOOK("a") "[ignore net]\nfault = net_*\n[ignore]\nservice = backup\n");
	writes(SEVERITY_MEDIUM, "backup.service", 20);
	assert_heard("a", "open 1, update 1");
}

Test(pager, events_that_are_read_only_during_the_stop_wait_for_the_next_start)
{
	json_t *rows;

	paging_configure(HOOK("a"));
	writes(SEVERITY_MEDIUM, NULL, 2);
	rows = json_copy(paging_rows);
	paging.stopping = true;
	paging.hooks->config = NULL;
	pager__restore(&paging, rows);
	cr_assert(json_array_size(rows) && json_equal(rows, paging_rows));
}

Test(pager, a_brief_incident_that_no_rule_turns_out_to_cover_still_pages)
{
	paging_configure(HOOK("a") "[ignore]\nservice = backup\n");
	paging_holds("oom_kill", SEVERITY_HIGH, "host", "web.service");
	paging_pass(1);
	paging_pass(5);
	assert_heard("a", "open 1");
	assert_metric("alert_incidents_total{fault=\"oom_kill\",at_least=\"high\"} 1");
}

Test(pager, an_ignored_kill_does_not_hide_the_one_before_it)
{
	paging_configure(HOOK("a") "[ignore]\nservice = batch\n");
	paging_holds("oom_kill", SEVERITY_HIGH, "host", "db.service");
	paging_pass(1);
	assert_heard("a", "open 1");
}

Test(pager, two_bad_moments_are_not_the_time_between_them)
{
	paging_configure(HOOK("a") "severity = medium\nmin_duration = 3m\n");
	writes(SEVERITY_MEDIUM, NULL, 1);
	writes(SEVERITY_LOW, NULL, 200);
	writes(SEVERITY_MEDIUM, NULL, 1);
	assert_heard("a", "");
}

Test(pager, a_mute_leaves_an_objective_that_the_host_does_not_explain)
{
	paging_configure(HOOK("a") "[ignore]\nfault = disk_write\n");
	writes(SEVERITY_LOW, NULL, 2);
	json_array_append_new(paging.incidents->open->objectives,
			      json_pack("{sssb}", "name", "web", "explained", true));
	writes(SEVERITY_LOW, NULL, 2);
	assert_heard("a", "");
	json_array_append_new(paging.incidents->open->objectives,
			      json_pack("{sssb}", "name", "api", "explained", false));
	writes(SEVERITY_LOW, NULL, 1);
	assert_heard("a", "open 1");
}

Test(pager, a_silence_ends_the_page_and_its_expiry_pages_again)
{
	paging_configure(HOOK("a"));
	writes(SEVERITY_HIGH, NULL, 3);
	paging_silence(100, "{\"place\": \"vdb\"}");
	assert_heard("a", "open 1");
	paging_silence(30, "{\"place\": \"vda\"}");
	writes(SEVERITY_HIGH, "backup.service", 29);
	assert_heard("a", "open 1, muted 1");
	writes(SEVERITY_HIGH, "backup.service", 1);
	assert_heard("a", "open 1, muted 1, open 1");
	assert_metric("alert_seconds_total{fault=\"disk_write\",at_least=\"medium\"} 4");
	assert_metric("alert_incidents_total{fault=\"disk_write\",at_least=\"medium\"} 1");
}

Test(pager, what_was_over_before_its_silence_never_pages)
{
	paging_configure(HOOK("a"));
	paging_silence(8, "{}");
	writes(SEVERITY_HIGH, NULL, 5);
	paging_pass(20);
	assert_heard("a", "");
	cr_assert_eq(json_array_size(paging_rows), 0);
}

Test(pager, a_restart_keeps_what_waits_and_the_silences_and_closes_what_was_open)
{
	paging_configure(HOOK("a") HOOK("b") "fault = net_in\n");
	paging_silence(1000, "{\"fault\": \"runqueue\"}");
	writes(SEVERITY_LOW, NULL, 1);
	paging_pass(20);
	writes(SEVERITY_LOW, NULL, 1);
	paging_restart();
	paging_restart();
	paging_holds("runqueue", SEVERITY_HIGH, "host", NULL);
	paging_pass(3);
	assert_heard("a", "open 1, ended 1, open 2, agent_stopped 2");
	assert_heard("b", "");
	paging_configure(HOOK("b"));
	cr_assert_eq(json_array_size(paging_rows), 1);
}

Test(pager, a_full_outbox_drops_whole_incidents_and_never_a_close_that_is_owed)
{
	size_t bytes = 0;

	paging_configure(HOOK("a"));
	for (int i = 0; i < 600; i++) {
		writes(SEVERITY_LOW, "backup.service", 1);
		paging_pass(70);
	}
	for (size_t i = 0; i < json_array_size(paging_rows); i++)
		bytes += json_string_length(json_array_get(paging_rows, i));
	cr_assert(bytes <= OUTBOX_BYTES && bytes > OUTBOX_BYTES * 0.99);
	cr_assert_eq(outbox_of("a")->dropped + outbox__count(outbox_of("a")), 1200);
	cr_assert(!strncmp(heard("a"), "open 1, ended 1, open ", strlen("open 1, ended 1, open ")));
	cr_assert(!strstr(heard("a"), " 2,") && strstr(heard("a"), "open 600, ended 600"));
}

Test(pager, a_page_says_what_where_who_since_when_and_what_to_type)
{
	struct finding *finding;

	paging_configure(HOOK("a"));
	finding = paging_holds("disk_write", SEVERITY_HIGH, "disk vda", "backup.service");
	finding->culprits[0].pid = 812;
	finding->victim_count = 2;
	finding->victims[0] = finding->culprits[0];
	finding->victims[1] = (struct party){ .pid = 7, .comm = "a\nNext: b", .cgroup = "/db" };
	paging_pass(1);
	cr_assert_str_eq(json_text_at(page_of(outbox_of("a")->waiting), "text"),
			 "disk_write (high) on db-1, disk vda, by backup.service\n"
			 "Work waits.\n"
			 "Culprit: bac (pid 812) of backup.service\n"
			 "Victim: a\\x0aNext: b (pid 7) in /db\n"
			 "Advice: look\n"
			 "Since: 2026-03-01T03:11:01Z\n"
			 "Next: sudo stalldx incident show 1");
}

Test(pager, names_are_labels_only_by_choice_and_one_set_for_each_fault)
{
	const char *series;

	paging_configure("[metrics]\nnames = on\n");
	for (int i = 0; i < 20; i++) {
		char culprit[16];

		sprintf(culprit, "%03d.scope", i);
		writes(SEVERITY_HIGH, culprit, 4);
	}
	series = strstr(metrics(true), "\nstalldx_alert_info");
	cr_assert_str_eq(series, "\nstalldx_alert_info{fault=\"disk_write\",place=\"disk vda\","
				 "culprit=\"019.scope\"} 1\n");
	cr_assert(!strstr(metrics(false), "vda"));
	paging_pass(1000);
	cr_assert(!strstr(metrics(true), "vda"));
}
