/* The text form of an evaluation. */
#include <string.h>

#include "tools/cli/model/evaluation.h"
#include "tools/cli/model/json_fields.h"
#include "util/array.h"
#include "util/text.h"

#define NAME_WIDTH_MAX 40

static int name_width(const json_t *names)
{
	size_t width = strlen("label"), i;
	const json_t *name;

	json_array_foreach(names, i, name)
		if (json_string_length(name) > width)
			width = json_string_length(name);
	return width < NAME_WIDTH_MAX ? width : NAME_WIDTH_MAX;
}

static void print_headline(const json_t *evaluation)
{
	printf("%s  rows %ld  features %ld  folds %ld by %s  training %.3g s  predicting %.3g s\n",
	       json_text_at(evaluation, "kind"), integer_at(evaluation, "rows"),
	       integer_at(evaluation, "features"), integer_at(evaluation, "folds"),
	       json_text_at(evaluation, "split"), json_number_at(evaluation, "train_seconds"),
	       json_number_at(evaluation, "predict_seconds"));
	printf("balanced accuracy %.3f  accuracy %.3f  macro-F1 %.3f\n",
	       json_number_at(evaluation, "balanced_accuracy"),
	       json_number_at(evaluation, "accuracy"), json_number_at(evaluation, "macro_f1"));
	printf("means over the labels: accuracy %.3f  precision %.3f  recall %.3f  F2 %.3f\n",
	       json_number_at(evaluation, "average_accuracy"),
	       json_number_at(evaluation, "average_precision"),
	       json_number_at(evaluation, "average_recall"),
	       json_number_at(evaluation, "average_f2"));
	if (integer_at(evaluation, "ahead"))
		printf("forecast %ld rows ahead; \"the same as now\" has balanced accuracy %.3f\n",
		       integer_at(evaluation, "ahead"), json_number_at(evaluation, "same_as_now"));
}

static void print_labels(const json_t *labels, int width)
{
	const char *name;
	json_t *label;

	printf("\n%-*s  precision  recall     F1     F2  false alarm  balanced  support\n", width,
	       "label");
	json_object_foreach((json_t *)labels, name, label)
		printf("%-*s  %9.3f  %6.3f  %5.3f  %5.3f  %11.3f  %8.3f  %7ld\n", width,
		       PRINTABLE(name), json_number_at(label, "precision"),
		       json_number_at(label, "recall"), json_number_at(label, "f1"),
		       json_number_at(label, "f2"), json_number_at(label, "false_alarm"),
		       json_number_at(label, "balanced_accuracy"), integer_at(label, "support"));
}

static void print_confusion(const json_t *confusion, int width)
{
	const json_t *names = json_object_get(confusion, "labels"), *row, *cell;
	size_t i, j;

	printf("\nconfusion: a row for each true label, a column for each predicted one\n%*s",
	       width + 3, "");
	for (i = 0; i < json_array_size(names); i++)
		printf(" %6zu", i + 1);
	json_array_foreach(json_object_get(confusion, "matrix"), i, row) {
		printf("\n%2zu %-*s", i + 1, width,
		       PRINTABLE(json_string_value(json_array_get(names, i))));
		json_array_foreach(row, j, cell)
			printf(" %6lld", json_integer_value(cell));
	}
	putchar('\n');
}

static void print_sweep_figures(const json_t *point)
{
	printf("  %8.3f  %9.3f  %11.3f  %10.3f  %5.3f", json_number_at(point, "balanced_accuracy"),
	       json_number_at(point, "detection"), json_number_at(point, "false_alarm"),
	       json_number_at(point, "single_metric"), json_number_at(point, "fixed"));
	if (json_object_get(point, "same_as_now"))
		printf("  %6.3f", json_number_at(point, "same_as_now"));
}

static void print_sweep(const json_t *evaluation)
{
	const json_t *mean = json_object_get(evaluation, "sweep_mean"), *item;
	size_t i;

	printf("\npercentile   threshold  balanced  detection  false alarm  one metric  fixed%s  "
	       "metrics\n",
	       json_object_get(mean, "same_as_now") ? "  as now" : "");
	json_array_foreach(json_object_get(evaluation, "sweep"), i, item) {
		printf("%10ld  %10.5g", integer_at(item, "percentile"),
		       json_number_at(item, "threshold"));
		if (optional_text_at(item, "skipped")) {
			printf("  %s\n", PRINTABLE(json_text_at(item, "skipped")));
			continue;
		}
		print_sweep_figures(item);
		printf("  %7zu\n", json_array_size(json_object_get(item, "metrics")));
	}
	printf("%10s  %10s", "mean", "");
	print_sweep_figures(mean);
	printf("  %7.1f\n\ntimes picked\n", json_number_at(mean, "metric_count"));
	json_array_foreach(json_object_get(evaluation, "picked"), i, item)
		printf("\t%3ld  %s\n", integer_at(item, "count"),
		       PRINTABLE(json_text_at(item, "metric")));
}

void evaluation_print(const json_t *evaluation)
{
	const json_t *confusion = json_object_get(evaluation, "confusion");
	int width = name_width(json_object_get(confusion, "labels"));

	print_headline(evaluation);
	print_labels(json_object_get(evaluation, "labels"), width);
	print_confusion(confusion, width);
	if (json_object_get(evaluation, "tree")) {
		printf("\ntrained on every row, transform %s\n",
		       json_text_at(evaluation, "transform"));
		tan_cli_print_tree(evaluation);
	}
	if (json_object_get(evaluation, "sweep"))
		print_sweep(evaluation);
}
