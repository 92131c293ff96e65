/* `model train` on a store, which the end-to-end tests cannot write without BPF. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/history/recording.h"
#include "model/gbdt/gbdt.h"
#include "model/model.h"
#include "tools/cli/cli.h"
#include "util/array.h"
#include "util/error.h"

#define STRETCH 30

static char folder[] = "/tmp/stalldx-model-XXXXXX";
static double now = 1700000000;

static void enter_folder(void)
{
	cr_redirect_stdout();
	cr_redirect_stderr();
	cr_assert(mkdtemp(folder) && !chdir(folder));
}

static void remove_folder(void)
{
	static const char *const files[] = { "h.db", "h.db-wal", "h.db-shm", "model" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(files[i]);
	rmdir(folder);
}

TestSuite(model_history, .init = enter_folder, .fini = remove_folder);

static bool disk_is_full;

/* Add samples in which one feature is raised. `verdict` and `label` may be NULL. */
static void add_samples(int raised, const char *verdict, const char *label)
{
	struct recording *recording = recording__open("h.db");
	static struct record record;

	cr_assert_not_null(recording, "%s", error_message());
	record.verdict.finding_count = verdict != NULL;
	record.verdict.findings[0] = (struct finding){ .fault = -1, .caused_by = -1 };
	snprintf(record.verdict.findings[0].name, VERDICT_NAME_MAX, "%s", verdict ? verdict : "");
	record__clear_extras(&record);
	if (disk_is_full)
		record.verdict.findings[record.verdict.finding_count++] = (struct finding){
			.fault = FAULT_disk_full, .name = "disk_full", .caused_by = -1
		};
	record.sample.elapsed = 1;
	for (int feature = 0; feature < FEATURE_COUNT; feature++)
		record.sample.features[feature] = feature == raised;
	for (int i = 0; i < STRETCH; i++) {
		record.sample.time = now++;
		if (label)
			record__add_remark(&record, "label", json_string(label));
		cr_assert_eq(recording__append(recording, &record), 0);
	}
	cr_assert_eq(recording__finish(recording), 0);
	recording__free(recording);
}

static void record_incident(int raised, const char *label)
{
	add_samples(-1, NULL, NULL);
	add_samples(raised, "guess", label);
}

static int train(char *keyword, char *value)
{
	char *words[] = { "stalldx", "model", "train", "data", "h.db",
			  "out",     "model", keyword, value,  NULL };

	return cli_main(ARRAY_SIZE(words) - 1, words);
}

static long rows_behind_the_model(void)
{
	struct model model;
	long rows;

	cr_assert_eq(model__load(&model, "model"), 0, "%s", error_message());
	for (size_t head = 0; head < model.gbdt->head_count; head++)
		cr_assert_str_neq(model.gbdt->head_names[head], "guess");
	rows = json_number_at(model.training, "rows");
	model__release(&model);
	return rows;
}

Test(model_history, learns_only_from_the_operators_labels)
{
	record_incident(0, NULL);
	cr_assert_eq(train("kind", "gbdt"), CLI_FAILURE);
	cr_assert_not_null(strstr(error_message(), "incident label"), "%s", error_message());

	record_incident(1, "backup");
	cr_assert_eq(train("kind", "gbdt"), 0, "%s", error_message());
	cr_assert_eq(rows_behind_the_model(), 3 * STRETCH);
}

Test(model_history, learns_beside_a_full_disk_that_nobody_has_labelled)
{
	char *words[] = { "stalldx", "incident", "label", "2", "backup", "data", "h.db", NULL };

	disk_is_full = true;
	record_incident(1, NULL);
	cr_assert_eq(cli_main(ARRAY_SIZE(words) - 1, words), 0, "%s", error_message());
	cr_assert_eq(train("kind", "gbdt"), 0, "%s", error_message());
	cr_assert_eq(rows_behind_the_model(), 2 * STRETCH);
}

Test(model_history, replaces_a_model_only_with_one_that_is_no_worse)
{
	record_incident(1, "backup");
	cr_assert_eq(train("kind", "gbdt"), 0, "%s", error_message());

	record_incident(1, "backup");
	cr_assert_eq(train("ignore", (char *)feature_names[1]), 0, "%s", error_message());
	cr_assert_eq(rows_behind_the_model(), 2 * STRETCH);

	record_incident(2, "deploy");
	cr_assert_eq(train("kind", "gbdt"), 0, "%s", error_message());
	cr_assert_eq(rows_behind_the_model(), 6 * STRETCH);
}
