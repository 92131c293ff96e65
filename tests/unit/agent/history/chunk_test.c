#include <criterion/criterion.h>
#include <string.h>

#include "tests/unit/agent/history/example.h"

static struct bytes frames;

static void release_frames(void)
{
	bytes__release(&frames);
}

TestSuite(chunk, .fini = release_frames);

/* Four samples, of which the last two are faulty. */
static struct chunk example_chunk(void)
{
	struct chunk_builder builder = { 0 };
	struct chunk chunk;

	for (int second = 0; second < 4; second++) {
		struct record *record = example_record(second, second > 1);

		record__add_extra(record, "rt_ms", 12.345678912);
		record__add_remark(record, "a", json_integer(1));
		chunk_builder__add(&builder, record);
	}
	cr_assert_eq(chunk_builder__frame(&builder, &frames), 0);
	chunk_builder__release(&builder);
	cr_assert(frames_take(&(struct cursor){ frames.data, frames.size, false }, &chunk));
	return chunk;
}

static bool read_chunk(const struct chunk *chunk, record_visitor visit, void *context)
{
	struct chunk_reader *reader = chunk_reader__new();
	bool damaged;

	chunk_reader__visit(reader, chunk, (struct span){ -INFINITY, INFINITY, true, false }, visit,
			    context, &damaged);
	chunk_reader__free(reader);
	return !damaged;
}

static void assert_same_json(json_t *a, json_t *b)
{
	cr_assert(json_equal(a, b));
	json_decref(a);
	json_decref(b);
}

static int compare_with_original(void *count, const struct record *record)
{
	int second = (*(int *)count)++;
	const struct record *read = record;
	const struct record *original = example_record(second, second > 1);

	cr_assert_eq(read->sample.time, original->sample.time);
	cr_assert_arr_eq(read->sample.features, original->sample.features,
			 MEASURED_FEATURE_COUNT * sizeof(float));
	cr_assert_eq(read->sample.features[FEATURE_MEAN(FEATURE_cpu_switches)], second / 2.0F);
	cr_assert_eq(read->sample.worst_places[FEATURE_runq_waiters_worst], 0);
	assert_same_json(verdict__to_json(&read->verdict), verdict__to_json(&original->verdict));
	assert_same_json(sample__detail_to_json(&read->sample),
			 sample__detail_to_json(&original->sample));
	cr_assert_arr_eq(read->sample.histograms->buckets, original->sample.histograms->buckets,
			 sizeof(read->sample.histograms->buckets));
	cr_assert(record->extra_count == 1 && record->extras->value == 12.345678912);
	cr_assert_eq(json_number_at(record->remarks, "a"), 1);
	return 0;
}

Test(chunk, gives_back_what_was_put_in)
{
	struct chunk chunk = example_chunk();
	int count = 0;

	cr_assert(read_chunk(&chunk, compare_with_original, &count));
	cr_assert_eq(count, 4);
}

static int expect_renamed(void *count, const struct record *record)
{
	const struct record *read = record;

	++*(int *)count;
	cr_assert(isnan(read->sample.features[FEATURE_cpu_busy]));
	cr_assert_eq(read->sample.features[FEATURE_cpu_steal], 0.5F);
	cr_assert(isnan(read->verdict.probabilities[FAULT_disk_full]));
	cr_assert_eq(read->verdict.probabilities[FAULT_disk_read], 0);
	return 0;
}

/* As if the writer had cpu_steal where we have cpu_busy, and a feature and a fault that we lack. */
Test(chunk, binds_features_and_faults_by_name)
{
	struct chunk chunk = example_chunk();
	struct bytes layout = { 0 };
	int count = 0;

	bytes__put_count(&layout, MEASURED_FEATURE_COUNT);
	for (int i = 0; i < MEASURED_FEATURE_COUNT; i++)
		bytes__put_text(&layout, i == FEATURE_cpu_busy	  ? "cpu_steal"
					 : i == FEATURE_cpu_steal ? "retired"
								  : feature_names[i]);
	bytes__put_count(&layout, FAULT_COUNT);
	for (int i = 0; i < FAULT_COUNT; i++)
		bytes__put_text(&layout, i == FAULT_disk_full ? "retired" : fault_infos[i]->name);
	field_layout_write(&layout);
	chunk.layout = (struct blob){ layout.data, layout.size };
	cr_assert(read_chunk(&chunk, expect_renamed, &count));
	cr_assert_eq(count, 4);
	bytes__release(&layout);
}

Test(chunk, skips_a_field_of_a_party_that_it_lacks_and_leaves_a_new_one_unknown)
{
	static const char names[] = "\3"
				    "retired\0\2"
				    "comm\0\2"
				    "nice\0\0",
			  row[] = "gone\0"
				  "java\0"
				  "\7";
	struct cursor in = { (const uint8_t *)names, sizeof(names) - 1, false };
	struct field_layout layout;
	struct party party;

	field_layout__read(&layout, &in);
	in = (struct cursor){ (const uint8_t *)row, sizeof(row) - 1, false };
	party_read(&in, &layout, &party);
	cr_assert(!in.failed && !in.left);
	cr_assert_str_eq(party.comm, "java");
	cr_assert(isnan(party.nice) && party.children.count < 0 && !*party.service);
}

Test(chunk, a_finding_of_an_old_row_has_no_stack_and_no_time_left)
{
	struct finding finding = { .has_stack = true, .stack = "main\n", .caused_by = -1 };
	struct field_layout layout;
	struct cursor in = { 0 };
	json_t *json;

	field_layout__read(&layout, &in);
	finding_fields_read(&in, &layout, &finding);
	json = finding__to_json(&finding);
	cr_assert(!in.failed && json_is_null(json_object_get(json, "stack")) &&
		  json_is_null(json_object_get(json, "seconds_left")));
	json_decref(json);
}

static int ignore(void *context, const struct record *record)
{
	(void)context, (void)record;
	return 0;
}

Test(chunk, reports_every_truncation_and_a_changed_byte)
{
	struct chunk whole = example_chunk(), cut = whole;

	for (cut.values.size = 0; cut.values.size < whole.values.size; cut.values.size++)
		cr_assert_not(read_chunk(&cut, ignore, NULL));
	cut = whole;
	cut.layout.size = 0;
	cr_assert(read_chunk(&cut, ignore, NULL), "a lost layout is tried as ours");
	cut.samples--;
	cr_assert_not(read_chunk(&cut, ignore, NULL), "and must fit exactly");
	((uint8_t *)whole.details.data)[whole.details.size - 1] ^= 1;
	cr_assert_not(read_chunk(&whole, ignore, NULL));
}

Test(chunk, ends_at_a_gap_and_before_ten_seconds_could_be_lost)
{
	struct chunk_builder builder = { 0 };
	struct sample *sample = &example_record(0, false)->sample;
	int second = 0;

	while (!chunk_builder__is_due(&builder, 1))
		chunk_builder__add(&builder, example_record(second++, false));
	cr_assert_eq(second, 8);
	example_record(3, false);
	cr_assert_not(chunk_builder__accepts(&builder, sample));
	example_record(8, false);
	cr_assert(chunk_builder__accepts(&builder, sample));
	sample->gap = true;
	cr_assert_not(chunk_builder__accepts(&builder, sample));

	chunk_builder__clear(&builder);
	chunk_builder__add(&builder, example_record(0, false));
	cr_assert(chunk_builder__is_due(&builder, 15));
	chunk_builder__release(&builder);
}
