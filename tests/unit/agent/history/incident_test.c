#include <criterion/criterion.h>

#include "agent/history/incident.h"
#include "tests/unit/agent/history/example.h"

Test(incident, keeps_each_fault_at_its_worst)
{
	struct incident incident = { 0 };
	struct observation *observation = example_observation(0, false);
	struct finding *finding = observation->verdict.findings;
	json_t *record, *findings;

	cr_assert_not(incident__add(&incident, observation, NOT_HELD));
	example_observation(1, true);
	finding->culprit_count = 0;
	cr_assert(incident__add(&incident, observation, NOT_HELD));
	cr_assert_not(incident__add(&incident, example_observation(2, true), NOT_HELD));
	example_observation(3, true);
	finding->severity = SEVERITY_LOW;
	finding[1] = (struct finding){ .name = "cpu_load", .caused_by = -1 };
	observation->verdict.finding_count = 2;
	incident__add(&incident, observation, NOT_HELD);
	cr_assert(incident__ends_at(&incident, example_observation(4, false), NOT_HELD));

	record = incident__close(&incident);
	findings = json_object_get(record, "findings");
	cr_assert_eq(json_number_at(record, "start"), EXAMPLE_START + 1);
	cr_assert_eq(json_number_at(record, "end"), EXAMPLE_START + 3);
	cr_assert_str_eq(json_text_at(record, "severity"), "high");
	cr_assert_eq(json_array_size(json_object_get(json_array_get(findings, 0), "culprits")), 1);
	cr_assert_str_eq(json_text_at(json_array_get(findings, 1), "name"), "cpu_load");
	cr_assert_eq(json_number_at(json_array_get(findings, 1), "samples"), 1);
	json_decref(record);
}

static bool ends_after_gap(const struct incident *incident, int second)
{
	struct observation *observation = example_observation(second, true);

	observation->sample.gap = true;
	return incident__ends_at(incident, observation, NOT_HELD);
}

Test(incident, outlasts_a_pause_but_not_a_clock_step)
{
	struct incident incident = { 0 };

	incident__add(&incident, example_observation(0, true), NOT_HELD);
	cr_assert_not(ends_after_gap(&incident, 5));
	cr_assert(ends_after_gap(&incident, 3600));
	cr_assert(ends_after_gap(&incident, -5));
	incident__release(&incident);
}

Test(incident, can_be_held_open_without_a_fault)
{
	struct incident incident = { .id = 6 };

	cr_assert(incident__add(&incident, example_observation(0, false), SEVERITY_MEDIUM));
	cr_assert(incident.id == 7 && incident.severity == SEVERITY_MEDIUM);
	cr_assert_not(incident__ends_at(&incident, example_observation(1, false), SEVERITY_LOW));
	incident__release(&incident);
}
