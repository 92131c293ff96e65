/* `model train` on a store, which the end-to-end tests cannot write without BPF. */
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/history/store_recording.h"
#include "model/base/array.h"
#include "model/base/error.h"
#include "model/gbdt/gbdt.h"
#include "model/model.h"
#include "tools/cli/cli.h"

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

/* Add samples in which one feature is raised. `verdict` and `label` may be NULL. */
static void record(int raised, const char *verdict, const char *label)
{
	struct store_recording *recording = store_recording__open("h.db", label);
	static struct observation observation;

	cr_assert_not_null(recording, "%s", error_message());
	observation.verdict.finding_count = verdict != NULL;
	observation.verdict.findings[0] = (struct finding){ .fault = -1, .caused_by = -1 };
	snprintf(observation.verdict.findings[0].name, VERDICT_NAME_MAX, "%s",
		 verdict ? verdict : "");
	observation.sample.elapsed = 1;
	for (int feature = 0; feature < FEATURE_COUNT; feature++)
		observation.sample.features[feature] = feature == raised;
	for (int i = 0; i < STRETCH; i++) {
		observation.sample.time = now++;
		cr_assert_eq(store_recording__append(recording, &observation), 0);
	}
	cr_assert_eq(store_recording__close(recording), 0);
}

static void record_incident(int raised, const char *label)
{
	record(-1, NULL, NULL);
	record(raised, "guess", label);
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
