#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/core/incidents/incidents.h"
#include "agent/history/batch.h"
#include "agent/history/export.h"
#include "agent/history/recording.h"
#include "agent/history/store/database.h"
#include "agent/history/summary/summary.h"
#include "model/table/table.h"
#include "tests/unit/agent/history/example.h"
#include "util/atomic_file.h"
#include "util/whole_file.h"

TestSuite(store, .fini = example_remove);

/* An incident of ten seconds begins at 100 s and at each thousand after. */
static void write_store(int first, int end, const char *label)
{
	struct recording *recording = recording__open(example_path());

	cr_assert(recording);
	for (int second = first; second < end; second++) {
		struct record *record = example_record(second, second % 1000 / 10 == 10);

		/* Noise in both parts, so that each takes room. */
		record->sample.features[FEATURE_paged_in] = second * 2654435761U;
		for (int i = 0; i < 8; i++)
			record->sample.histograms->buckets[4 + i] = (second + i) * 2654435761U;
		if (label)
			record__add_remark(record, "label", json_string(label));
		cr_assert_eq(recording__append(recording, record), 0);
	}
	cr_assert_eq(recording__finish(recording), 0);
	recording__free(recording);
}

struct census {
	int samples, detailed;
	double first, last;
};

static int count(void *context, const struct record *record)
{
	struct census *census = context;

	census->last = record->sample.time - EXAMPLE_START;
	if (!census->samples++)
		census->first = census->last;
	census->detailed += record->sample.place_count > 0;
	return 0;
}

static struct census take_census(double since, double until)
{
	struct source *source = source__open_file(example_path());
	struct span span = { EXAMPLE_START + since, EXAMPLE_START + until, true, false };
	struct census census = { 0 };

	cr_assert(source && !source__scan(source, span, count, &census) &&
		  !source__warning(source));
	source__close(source);
	return census;
}

/* As an agent does that starts at `now` and takes one sample. Returns the limits in force. */
static struct retention run_at(struct retention limits, int now)
{
	struct store *store = store__open(example_path(), STORE_RECORD);
	struct chunk_builder builder = { 0 };
	struct batch batch = { .interval = 1 };
	int more;

	cr_assert_eq(store__settle_limits(store, &limits, EXAMPLE_START + now), 0);
	chunk_builder__add(&builder, example_record(now, false));
	cr_assert(!chunk_builder__frame(&builder, &batch.frames) && !store__write(store, &batch));
	do
		more = store__prune_step(store, limits);
	while (more > 0);
	cr_assert(!more && !store__check(store));
	store__close(store);
	chunk_builder__release(&builder);
	batch__release(&batch);
	return limits;
}

#define DAY 86400
#define UNSTATED ((struct retention){ 0 })

Test(store, reads_a_span_inclusively_over_many_pages)
{
	struct census census;

	write_store(0, 4000, NULL);
	census = take_census(13, 3987);
	cr_assert(census.samples == 3975 && census.first == 13 && census.last == 3987);
	cr_assert_eq(take_census(5000, INFINITY).samples, 0);
}

Test(store, keeps_the_order_of_recording_when_the_clock_steps_back)
{
	struct census census;

	write_store(500, 520, NULL);
	write_store(0, 20, NULL);
	census = take_census(-INFINITY, INFINITY);
	cr_assert(census.samples == 40 && census.first == 500 && census.last == 19);
	cr_assert_eq(take_census(10, 509).samples, 20);
}

Test(store, a_copy_of_a_chunk_that_has_since_been_stored_adds_nothing)
{
	struct store_query query = { .span = { .since = 0, .until = INFINITY } };
	struct bytes stored = { 0 }, both = { 0 };
	struct chunk_builder builder = { 0 };
	struct batch batch = { 0 };
	struct store *store;

	write_store(0, 4, NULL);
	chunk_builder__add(&builder, example_record(0, false));
	cr_assert(!chunk_builder__frame(&builder, &batch.frames));
	store = store__open(example_path(), STORE_AMEND);
	cr_assert(!store__read_chunks(store, query, &stored));
	query.unwritten = &batch;
	cr_assert(!store__read_chunks(store, query, &both));
	cr_assert(stored.size && both.size == stored.size);
	store__close(store);
	bytes__release(&stored);
	bytes__release(&both);
	chunk_builder__release(&builder);
	batch__release(&batch);
}

/* Long slices take rollups, and short ones the samples. */
static struct summary *summarise(size_t slice_count)
{
	struct span span = { .since = EXAMPLE_START + 50, .until = EXAMPLE_START + 3950 };
	struct summary *summary = summary__new(span.since - 1, span.until, slice_count);
	struct source *source = source__open_file(example_path());

	cr_assert(!source__summarise(source, span, summary) && !source__warning(source));
	source__close(source);
	return summary;
}

Test(store, sums_up_a_period_from_rollups_as_from_its_samples)
{
	struct summary *exact, *rolled;
	struct store *store;

	write_store(0, 4000, NULL);
	exact = summarise(100);
	store = store__open(example_path(), STORE_AMEND);
	cr_assert_eq(
		store__run(store, "UPDATE chunks SET data = x'' WHERE id BETWEEN 100 AND 400", ""),
		0);
	store__close(store);
	rolled = summarise(4);
	cr_assert(exact->samples == 3901 && rolled->samples == 3901 &&
		  rolled->faulty_seconds == 40);
	cr_assert_eq(strip__peak(rolled->strip, FEATURE_paged_in),
		     strip__peak(exact->strip, FEATURE_paged_in));
	cr_assert_eq(strip__level(rolled->strip, FAULT_runqueue), LEVEL_OF(SEVERITY_HIGH));
	cr_assert_arr_eq(rolled->assessed, exact->assessed, sizeof(exact->assessed));
	cr_assert_str_eq(rolled->not_assessed[FAULT_net_in], "no tracepoint");
	cr_assert_eq(rolled->during[FAULT_runqueue].sums[FEATURE_runq_waiters_worst], 160);
	cr_assert_arr_eq(rolled->calm.items, exact->calm.items, sizeof(*exact->calm.items));
	cr_assert_arr_eq(rolled->troubled.items, exact->troubled.items, sizeof(*exact->calm.items));
	summary__free(exact);
	summary__free(rolled);
}

Test(store, gives_up_old_details_before_any_sample)
{
	struct census census;

	write_store(0, 16000, NULL);
	run_at((struct retention){ 1e9, store_file_bytes(example_path()) }, 16000);
	census = take_census(0, INFINITY);
	cr_assert(census.samples == 16001 && census.detailed < 16000);

	run_at((struct retention){ 1e9, 700000 }, 16001);
	census = take_census(0, INFINITY);
	cr_assert_leq(store_file_bytes(example_path()), 700000);
	cr_assert(census.first > 0 && census.last == 16001 &&
		  census.samples == 16002 - census.first);
	cr_assert_geq(census.detailed, census.samples / 11);
}

Test(store, expires_samples_and_incidents_but_not_labels)
{
	struct source *source;
	json_t *incidents;

	write_store(0, 2200, NULL);
	source = source__open_file(example_path());
	cr_assert_eq(source__annotate(source, 1, "disk_read", NULL), 0);
	source__close(source);
	run_at((struct retention){ 200, 0 }, 2200);
	cr_assert_float_eq(take_census(0, INFINITY).first, 2000, CHUNK_SECONDS);

	source = source__open_file(example_path());
	incidents = source__incidents(source, ALL_TIME);
	cr_assert_eq(json_array_size(incidents), 2);
	cr_assert_str_eq(json_text_at(json_array_get(incidents, 0), "label"), "disk_read");
	cr_assert_eq(incident_id(json_array_get(incidents, 1)), 3);
	json_decref(incidents);
	source__close(source);
}

Test(store, is_shrunk_only_by_a_stated_limit)
{
	struct retention large = { 30 * DAY, 1000000000 }, limits;

	write_store(0, 100, NULL);
	run_at(large, 5 * DAY);
	run_at(large, 20 * DAY);
	limits = run_at(UNSTATED, 21 * DAY);
	cr_assert(limits.seconds == large.seconds && limits.bytes == large.bytes);
	cr_assert_eq(take_census(0, INFINITY).samples, 103);

	run_at((struct retention){ 17 * DAY, 0 }, 21 * DAY + 1);
	cr_assert_eq(take_census(0, INFINITY).first, 5 * DAY);
	run_at((struct retention){ 2 * DAY, 2000000 }, 21 * DAY + 2);
	cr_assert_eq(take_census(0, INFINITY).first, 20 * DAY);
	limits = run_at(UNSTATED, 21 * DAY + 3);
	cr_assert(limits.seconds == 7 * DAY && limits.bytes == 256000000);
}

Test(store, that_remembers_no_limit_keeps_what_it_holds)
{
	write_store(0, 100, NULL);
	cr_assert_gt(run_at(UNSTATED, 20 * DAY).seconds, 20 * DAY);
	cr_assert_eq(take_census(0, INFINITY).samples, 101);
}

Test(store, is_aged_by_downtime_but_not_by_a_clock_set_far_ahead)
{
	struct retention week = { 7 * DAY, 0 };

	write_store(0, 200, NULL);
	run_at(week, 3 * DAY);
	run_at(week, 400 * DAY);
	run_at(week, 403 * DAY);
	cr_assert_eq(take_census(0, INFINITY).samples, 203);

	/* Set right again, the clock goes on ageing every sample in the order of recording. */
	run_at(week, 6 * DAY);
	cr_assert_eq(take_census(0, INFINITY).samples, 204);
	run_at(week, 8 * DAY);
	cr_assert_eq(take_census(0, INFINITY).first, 3 * DAY);
	run_at(week, 14 * DAY);
	cr_assert_eq(take_census(0, INFINITY).samples, 2);
}

Test(store, is_not_aged_by_a_step_between_two_samples)
{
	struct recording *recording = recording__open(example_path());

	for (int second = 0; second < 40; second++) {
		struct record *record = example_record(second + (second < 20 ? 0 : 6 * DAY), false);

		record->sample.gap = second == 20;
		cr_assert_eq(recording__append(recording, record), 0);
	}
	cr_assert_eq(recording__finish(recording), 0);
	recording__free(recording);
	run_at((struct retention){ 7 * DAY, 0 }, 9 * DAY);
	cr_assert_eq(take_census(0, INFINITY).samples, 41);
}

Test(store, is_pruned_in_small_steps_that_never_grow_it)
{
	uint64_t before, largest = 0;
	struct store *store;
	int steps = 0;

	write_store(0, 16000, NULL);
	before = store_file_bytes(example_path());
	store = store__open(example_path(), STORE_RECORD);
	for (; store__prune_step(store, (struct retention){ 100, 1000000 }) > 0; steps++)
		largest = fmax(largest, store_file_bytes(example_path()));
	store__close(store);
	cr_assert_gt(steps, 16000 / CHUNK_SECONDS / 64);
	cr_assert_lt(largest, before + (448 << 10));
	cr_assert_lt(store_file_bytes(example_path()), before / 20);
}

static void spoil_page(long page)
{
	FILE *file = fopen(example_path(), "r+");

	cr_assert(file && !fseek(file, page * 1024, SEEK_SET));
	for (int i = 0; i < 1024; i++)
		fputc(0xa5, file);
	fclose(file);
}

Test(store, loses_little_to_any_one_bad_page)
{
	struct whole_file sound;
	int losses = 0;

	write_store(0, 1200, NULL);
	cr_assert_eq(whole_file__read(&sound, example_path(), 1 << 24), 0);
	for (size_t page = 0; page < sound.size / 1024; page++) {
		struct census census = { 0 };
		struct source *source;

		spoil_page(page);
		source = source__open_state(example_path());
		cr_assert(source && !source__scan(source, ALL_TIME, count, &census), "%zu: %s",
			  page, error_message());
		cr_assert_geq(census.samples, 1200 - 10 * CHUNK_SECONDS, "page %zu: %d", page,
			      census.samples);
		cr_assert(census.samples == 1200 || source__warning(source), "page %zu", page);
		losses += census.samples < 1200;
		source__close(source);
		cr_assert_eq(atomic_file_write(example_path(), sound.data, sound.size), 0);
	}
	cr_assert_gt(losses, 20);
	free(sound.data);
}

Test(store, that_was_cut_short_keeps_its_beginning)
{
	struct store *copy;
	struct loss loss;

	write_store(0, 1200, NULL);
	cr_assert_eq(truncate(example_path(), store_file_bytes(example_path()) - 8192), 0);
	copy = store_salvage(example_path(), "", &loss);
	cr_assert(copy && !store__check(copy), "%s", error_message());
	cr_assert_eq(store__last_incident(copy), 2, "%s", loss.text);
	cr_assert(strstr(loss.text, "any samples after 2026-03-01T03:29"), "%s", loss.text);
	store__close(copy);
}

Test(store, takes_a_failing_statement_for_no_damage)
{
	struct store *store = store__open(example_path(), STORE_RECORD);

	cr_assert_eq(store__run(store, "SELECT function_of_a_later_sqlite()", ""), -EIO);
	store__close(store);
}

Test(store, skips_the_ids_that_an_unfinished_run_may_have_given)
{
	struct store *store;

	write_store(0, 200, NULL);
	store = store__open(example_path(), STORE_RECORD);
	cr_assert_eq(store__last_given_incident(store, false, EXAMPLE_START + 209), 1);
	cr_assert_eq(store__last_given_incident(store, true, EXAMPLE_START + 209), 11);
	cr_assert_eq(store__begin_run(store, true, 5), 0);
	cr_assert_eq(store__last_given_incident(store, false, EXAMPLE_START + 209), 15);
	cr_assert_eq(store__finish_run(store), 0);
	cr_assert_eq(store__last_given_incident(store, false, EXAMPLE_START + 209), 5);
	store__close(store);
}

Test(store, never_overwrites_an_incident_whose_id_is_given_again)
{
	struct writer writer;
	struct source *source;
	struct store *store;
	json_t *incidents;

	write_store(90, 120, NULL);
	store = store__open(example_path(), STORE_RECORD);
	writer__init(&writer);
	for (int second = 500; second < 503; second++) {
		writer__add(&writer, example_record(second, true), NULL, 1);
		writer__seal(&writer);
		cr_assert_eq(store__write(store, &writer.waiting), 0);
		batch__release(&writer.waiting);
	}
	store__close(store);
	source = source__open_file(example_path());
	incidents = source__incidents(source, ALL_TIME);
	cr_assert_eq(json_array_size(incidents), 2);
	cr_assert_eq(json_number_at(json_array_get(incidents, 0), "end"), EXAMPLE_START + 109);
	cr_assert_eq(json_number_at(json_array_get(incidents, 1), "end"), EXAMPLE_START + 502);
	json_decref(incidents);
	source__close(source);
	writer__release(&writer);
}

Test(store, becomes_a_table_in_which_the_operator_has_the_last_word)
{
	struct source *source;
	struct table *table;

	write_store(95, 115, "net_in");
	write_store(1099, 1101, NULL);
	source = source__open_file(example_path());
	cr_assert_eq(source__annotate(source, 1, "disk_read", NULL), 0);
	table = source__table(source, ALL_TIME);
	cr_assert_eq(table->rows, 22);
	cr_assert_str_eq(column__text(table__find(table, "label"), 4), "net_in");
	cr_assert_str_eq(column__text(table__find(table, "label"), 5), "disk_read");
	cr_assert_str_eq(column__text(table__find(table, "verdict"), 5), "runqueue");
	cr_assert_str_eq(column__text(table__find(table, "label"), 21), "runqueue");
	cr_assert_null(column__text(table__find(table, "operator"), 21));
	cr_assert_eq(table__find(table, "cpu_switches")->numbers[21], 1100);
	table__free(table);
	source__close(source);
}

Test(store, gives_a_label_only_to_the_faults_of_its_own_incident)
{
	struct recording *recording = recording__open(example_path());
	struct source *source;
	struct table *table;

	for (int second = 0; second < 60; second++) {
		struct record *record = example_record(second, second >= 20 && second < 30);

		record->verdict.findings[record->verdict.finding_count++] =
			(struct finding){ .fault = FAULT_disk_full,
					  .name = "disk_full",
					  .caused_by = -1,
					  .where = "mount /" };
		cr_assert_eq(recording__append(recording, record), 0);
	}
	cr_assert_eq(recording__finish(recording), 0);
	recording__free(recording);
	source = source__open_file(example_path());
	cr_assert_eq(source__annotate(source, 1, "normal", NULL), 0);
	table = source__table(source, ALL_TIME);
	cr_assert_str_eq(column__text(table__find(table, "label"), 10), "normal");
	cr_assert_str_eq(column__text(table__find(table, "label"), 25), "runqueue");
	table__free(table);

	cr_assert(!source__annotate(source, 1, "", NULL) &&
		  !source__annotate(source, 2, "build", NULL));
	table = source__table(source, ALL_TIME);
	cr_assert_str_eq(column__text(table__find(table, "label"), 25), "build+disk_full");
	cr_assert_str_eq(column__text(table__find(table, "episode"), 25), "incident-2");
	cr_assert_null(column__text(table__find(table, "operator"), 35));
	table__free(table);
	source__close(source);
}

Test(batch, drops_the_oldest_samples_beyond_its_limit_and_counts_them)
{
	struct chunk_builder builder = { 0 };
	struct batch batch = { 0 };
	struct chunk oldest;

	for (int second = 0; second < 5; second++) {
		chunk_builder__add(&builder, example_record(second, false));
		cr_assert_eq(chunk_builder__frame(&builder, &batch.frames), 0);
		chunk_builder__clear(&builder);
	}
	cr_assert_eq(batch__trim(&batch, batch.frames.size / 2, 0), 3);
	cr_assert_eq(batch__samples(&batch), 2);
	frames_take(&(struct cursor){ batch.frames.data, batch.frames.size, false }, &oldest);
	cr_assert_eq(oldest.first, EXAMPLE_START + 3);
	batch__release(&batch);
	chunk_builder__release(&builder);
}
