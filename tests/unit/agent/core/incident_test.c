#include <criterion/criterion.h>

#include "agent/core/incidents/incidents.h"
#include "tests/unit/agent/history/example.h"

static json_t *closed;

static void keep_closed(void *context, enum incident_event event, json_t *incident)
{
	(void)context;
	if (event == INCIDENT_CLOSE)
		closed = json_incref(incident);
}

static struct incidents incidents = { .notify = keep_closed };

Test(incident, keeps_each_fault_at_its_worst)
{
	struct record *record = example_record(0, false);
	struct finding *finding = record->verdict.findings;
	json_t *findings;

	incidents__add(&incidents, record, NULL);
	example_record(1, true);
	finding->culprit_count = 0;
	incidents__add(&incidents, record, NULL);
	incidents__add(&incidents, example_record(2, true), NULL);
	example_record(3, true);
	finding->severity = SEVERITY_LOW;
	finding[1] = (struct finding){ .name = "cpu_load", .caused_by = -1 };
	record->verdict.finding_count = 2;
	incidents__add(&incidents, record, NULL);
	incidents__add(&incidents, example_record(4, false), NULL);

	findings = json_object_get(closed, "findings");
	cr_assert_eq(json_number_at(closed, "start"), EXAMPLE_START + 1);
	cr_assert_eq(json_number_at(closed, "end"), EXAMPLE_START + 3);
	cr_assert_str_eq(json_text_at(closed, "severity"), "high");
	cr_assert_eq(json_array_size(json_object_get(json_array_get(findings, 0), "culprits")), 1);
	cr_assert_str_eq(json_text_at(json_array_get(findings, 1), "name"), "cpu_load");
	cr_assert_eq(json_number_at(json_array_get(findings, 1), "samples"), 1);
}

static long id_after_gap(int second)
{
	struct record *record = example_record(second, true);

	record->sample.gap = true;
	incidents__add(&incidents, record, NULL);
	return incidents.last_id;
}

Test(incident, outlasts_a_pause_but_not_a_clock_step)
{
	cr_assert_eq(id_after_gap(0), 1);
	cr_assert_eq(id_after_gap(5), 1);
	cr_assert_eq(id_after_gap(3600), 2);
	cr_assert_eq(id_after_gap(-5), 3);
}

Test(incident, can_be_held_open_without_a_fault)
{
	incidents.taken_ids = 6;
	incidents__add(&incidents, example_record(0, false),
		       json_pack("[{ssss}]", "name", "web", "severity", "medium"));
	incidents__close_all(&incidents);
	cr_assert_eq(incident_id(closed), 7);
	cr_assert_str_eq(json_text_at(closed, "severity"), "medium");
}
