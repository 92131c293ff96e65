#include <criterion/criterion.h>

#include "agent/history/batch.h"
#include "agent/history/export.h"
#include "agent/history/incident.h"
#include "agent/history/store_recording.h"
#include "model/table/table.h"
#include "tests/unit/agent/history/example.h"

TestSuite(store, .fini = example_remove);

/* An incident of ten seconds begins at 100 s and at each thousand after. */
static void record(int first, int end, const char *label)
{
	struct store_recording *recording = store_recording__open(example_path(), label);

	cr_assert(recording);
	for (int second = first; second < end; second++) {
		struct observation *observation =
			example_observation(second, second % 1000 / 10 == 10);

		/* Noise in both parts, so that each takes room. */
		observation->sample.features[FEATURE_paged_in] = second * 2654435761U;
		for (int i = 0; i < 8; i++)
			observation->sample.histograms->buckets[4 + i] = (second + i) * 2654435761U;
		cr_assert_eq(store_recording__append(recording, observation), 0);
	}
	cr_assert_eq(store_recording__close(recording), 0);
}

struct census {
	int samples, detailed;
	double first, last;
};

static int count(void *context, const struct moment *moment)
{
	struct census *census = context;

	census->last = moment->observation->sample.time - EXAMPLE_START;
	if (!census->samples++)
		census->first = census->last;
	census->detailed += moment->observation->sample.place_count > 0;
	return 0;
}

static struct census take_census(double since, double until)
{
	struct source *source = source__open_file(example_path());
	struct span span = { EXAMPLE_START + since, EXAMPLE_START + until, true };
	struct census census = { 0 };

	cr_assert(source && !source__scan(source, span, count, &census) &&
		  !source__warning(source));
	source__close(source);
	return census;
}

static void prune(struct retention retention, double now)
{
	struct store *store = store__open(example_path(), STORE_RECORD);

	cr_assert_eq(store__prune(store, retention, EXAMPLE_START + now), 0);
	cr_assert_eq(store__check(store), 0);
	store__close(store);
}

Test(store, reads_a_span_inclusively_over_many_pages)
{
	struct census census;

	record(0, 4000, NULL);
	census = take_census(13, 3987);
	cr_assert(census.samples == 3975 && census.first == 13 && census.last == 3987);
	cr_assert_eq(take_census(5000, INFINITY).samples, 0);
}

Test(store, keeps_the_order_of_recording_when_the_clock_steps_back)
{
	struct census census;

	record(500, 520, NULL);
	record(0, 20, NULL);
	census = take_census(-INFINITY, INFINITY);
	cr_assert(census.samples == 40 && census.first == 500 && census.last == 19);
	cr_assert_eq(take_census(10, 509).samples, 20);
}

Test(store, gives_up_old_details_before_any_sample)
{
	struct census census;

	record(0, 16000, NULL);
	prune((struct retention){ 1e9, store_file_bytes(example_path()) }, 16000);
	census = take_census(0, INFINITY);
	cr_assert(census.samples == 16000 && census.detailed < 16000);

	prune((struct retention){ 1e9, 700000 }, 16000);
	census = take_census(0, INFINITY);
	cr_assert_leq(store_file_bytes(example_path()), 700000);
	cr_assert(census.first > 0 && census.last == 15999 &&
		  census.samples == 16000 - census.first);
	cr_assert_geq(census.detailed, census.samples / 11);
}

Test(store, expires_samples_and_incidents_but_not_labels)
{
	struct source *source;
	json_t *incidents;

	record(0, 2200, NULL);
	source = source__open_file(example_path());
	cr_assert_eq(source__annotate(source, 1, "disk_read", NULL), 0);
	source__close(source);
	prune((struct retention){ 200, UINT64_MAX }, 2200);
	cr_assert_float_eq(take_census(0, INFINITY).first, 2000, CHUNK_SECONDS);

	source = source__open_file(example_path());
	incidents = source__incidents(source, ALL_TIME);
	cr_assert_eq(json_array_size(incidents), 2);
	cr_assert_str_eq(json_text_at(json_array_get(incidents, 0), "label"), "disk_read");
	cr_assert_eq(incident_id(json_array_get(incidents, 1)), 3);
	json_decref(incidents);
	source__close(source);
}

Test(store, never_overwrites_an_incident_whose_id_is_given_again)
{
	struct incident incident = { 0 };
	struct batch batch = { 0 };
	struct source *source;
	struct store *store;
	json_t *incidents;

	record(90, 120, NULL);
	store = store__open(example_path(), STORE_RECORD);
	for (int second = 500; second < 503; second++) {
		incident__add(&incident, example_observation(second, true), NOT_HELD);
		batch__add_incident(&batch, incident__to_json(&incident));
		cr_assert_eq(store__write(store, &batch.frames, batch.incidents), 0);
	}
	store__close(store);
	source = source__open_file(example_path());
	incidents = source__incidents(source, ALL_TIME);
	cr_assert_eq(json_array_size(incidents), 2);
	cr_assert_eq(json_number_at(json_array_get(incidents, 0), "end"), EXAMPLE_START + 109);
	cr_assert_eq(json_number_at(json_array_get(incidents, 1), "end"), EXAMPLE_START + 502);
	json_decref(incidents);
	source__close(source);
	incident__release(&incident);
	batch__release(&batch);
}

Test(store, becomes_a_table_in_which_the_operator_has_the_last_word)
{
	struct source *source;
	struct table *table;

	record(95, 115, "net_in");
	record(1099, 1101, NULL);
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

Test(batch, drops_the_oldest_samples_beyond_its_limit_and_counts_them)
{
	struct chunk_builder builder = { 0 };
	struct batch batch = { 0 };
	struct chunk oldest;

	for (int second = 0; second < 5; second++) {
		chunk_builder__add(&builder, &(struct moment){ .observation = example_observation(
								       second, false) });
		cr_assert_eq(batch__seal(&batch, &builder), 0);
	}
	cr_assert_eq(batch__trim(&batch, batch.frames.size / 2, 0), 3);
	cr_assert_eq(batch__samples(&batch), 2);
	frames_take(&(struct cursor){ batch.frames.data, batch.frames.size, false }, &oldest);
	cr_assert_eq(oldest.first, EXAMPLE_START + 3);
	batch__release(&batch);
	chunk_builder__release(&builder);
}
