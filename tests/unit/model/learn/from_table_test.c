#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "model/learn/rows/from_table.h"
#include "util/error.h"

/* Two hosts in turn, newest first. */
static const char two_hosts[] = "time,format,host,x,rt,label\n"
				"3,1,a,9,5,Disk + cpu\n"
				"3,1,b,300,1,normal\n"
				"2,1,a,3,,\n"
				"2,1,b,,9,cpu\n"
				"1,1,a,1,1,Normal\n"
				"1,1,b,100,1,disk\n";

static struct table *table;

static void read_table(void)
{
	table = table__parse("test", two_hosts, strlen(two_hosts), NULL);
	cr_assert_not_null(table, "%s", error_message());
}

static void free_table(void)
{
	table__free(table);
}

TestSuite(from_table, .init = read_table, .fini = free_table);

static void assert_column(const struct dataset *dataset, const char *name, const float *expected)
{
	cr_assert_arr_eq(dataset__column(dataset, dataset__find(dataset, name)), expected,
			 dataset->rows * sizeof(*expected), "%s", name);
}

Test(from_table, windows_trail_in_time_within_a_group)
{
	struct dataset_spec spec = {
		.label = "label", .group = "host", .ignore = " RT, ", .window = 2
	};
	size_t origins[6];
	struct dataset *dataset = dataset__from_table(table, &spec, origins);

	cr_assert_eq(dataset->feature_count, 3);
	cr_assert_eq(dataset->rows, 5);
	cr_assert_arr_eq(origins, ((size_t[]){ 4, 0, 5, 3, 1 }), 5 * sizeof(size_t));
	assert_column(dataset, "mean2(x)", (float[]){ 1, 6, 100, 100, 300 });
	assert_column(dataset, "sd2(x)", (float[]){ 0, 3, 0, 0, 0 });
	dataset__free(dataset);
}

Test(from_table, a_model_gets_the_same_windows_in_the_files_order)
{
	size_t absent;
	struct dataset *dataset = dataset__for_features(
		table, (const char *[]){ "mean2(x)", "mean2(gone)" }, 2, "host", &absent);

	assert_column(dataset, "mean2(x)", (float[]){ 6, 300, 2, 100, 1, 100 });
	cr_assert_eq(absent, 1);
	cr_assert(isnan(dataset__column(dataset, 1)[0]));
	dataset__free(dataset);
}

Test(from_table, joined_labels_are_classes_in_any_case)
{
	struct dataset *dataset =
		dataset__from_table(table, &(struct dataset_spec){ .label = "label" }, NULL);

	cr_assert_eq(dataset->class_count, 3);
	cr_assert_str_eq(dataset->class_names[dataset->normal_class], "normal");
	cr_assert_str_eq(dataset->class_names[1], "cpu");
	cr_assert(dataset->multi_label);
	/* Times repeat, so the rows stay as they are. */
	cr_assert_arr_eq(dataset->labels, ((label_set[]){ 6, 1, 2, 1, 4 }), 5 * sizeof(label_set));
	dataset__free(dataset);
}

Test(from_table, a_forecast_stays_in_its_group_and_counts_unknown_rows)
{
	struct dataset_spec spec = { .slo = predicate__parse("rt > 2"),
				     .group = "host",
				     .horizon = 2 };
	struct dataset *dataset = dataset__from_table(table, &spec, NULL);

	cr_assert_eq(dataset->feature_count, 1);
	cr_assert_eq(dataset->rows, 2);
	assert_column(dataset, "x", (float[]){ 1, 100 });
	cr_assert(dataset->labels[0] == LABEL_VIOLATING && dataset->labels[1] == LABEL_COMPLIANT);
	cr_assert(dataset->current[0] == LABEL_COMPLIANT && dataset->current[1] == LABEL_COMPLIANT);
	predicate__free(spec.slo);
	dataset__free(dataset);
}
