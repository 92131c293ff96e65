#include "tools/cli/report/evaluation.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "tools/cli/report/page.h"
#include "tools/cli/report/plot.h"
#include "util/array.h"

#define NODE_HEIGHT 30
#define NODE_INDENT 36
#define SWEEP_HEIGHT 200
#define PICKED_BAR_PIXELS 240

static const char *text_in(const json_t *list, size_t index)
{
	const char *text = json_string_value(json_array_get(list, index));

	return text ? text : "";
}

static char *format_measure(char *out, size_t size, double value)
{
	snprintf(out, size, isnan(value) ? "-" : "%.3f", value);
	return out;
}

#define MEASURE(object, key) format_measure((char[32]){ 0 }, 32, json_number_at(object, key))

static void write_labels(FILE *out, json_t *labels)
{
	static const char *const keys[] = { "precision", "recall", "f1", "f2",
					    "balanced_accuracy" };
	const json_t *label;
	const char *name;

	page_section(out, "Labels", "Each label against all the others.");
	page_table(out, "Label|#Rows|#Precision|#Recall|#F1|#F2|#Balanced accuracy");
	json_object_foreach(labels, name, label) {
		fprintf(out, "<tr><td>%s<td class=n>%.0f", HTML(name),
			json_number_at(label, "support"));
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			fprintf(out, "<td class=n>%s", MEASURE(label, keys[i]));
		fputc('\n', out);
	}
	page_table_end(out);
}

static void write_confusion_row(FILE *out, const json_t *row, size_t truth)
{
	const json_t *cell;
	double total = 0;
	size_t guess;

	json_array_foreach(row, guess, cell)
		total += json_number_value(cell);
	json_array_foreach(row, guess, cell) {
		double count = json_number_value(cell);

		if (count)
			fprintf(out, "<td style=\"background:rgba(%s,%.2f)\">%.0f",
				guess == truth ? "47,111,189" : "209,52,56",
				0.1 + 0.45 * count / total, count);
		else
			fputs("<td>", out);
	}
}

static void write_confusion(FILE *out, const json_t *confusion)
{
	const json_t *labels = json_object_get(confusion, "labels"), *row;
	size_t i;

	page_section(
		out, "Confusion matrix",
		"Rows are the truth and columns the prediction, shaded by their share of the row.");
	fputs("<div class=scroll><table class=matrix><thead><tr><th>", out);
	for (i = 0; i < json_array_size(labels); i++)
		fprintf(out, "<th><span>%s</span>", HTML(text_in(labels, i)));
	fputs("</thead>\n", out);
	json_array_foreach(json_object_get(confusion, "matrix"), i, row) {
		fprintf(out, "<tr><th class=n>%s", HTML(text_in(labels, i)));
		write_confusion_row(out, row, i);
		fputc('\n', out);
	}
	page_table_end(out);
}

/* Draw the children of `parent`, whose node is on the row before `row`. Returns the next row. */
static size_t draw_children(FILE *out, const json_t *tree, const char *parent, int depth,
			    size_t row)
{
	double parent_y = (row - 0.5) * NODE_HEIGHT, x = 8 + depth * NODE_INDENT;
	const json_t *node;
	size_t i;

	json_array_foreach(tree, i, node) {
		const char *name = json_text_at(node, "metric");
		double y = (row + 0.5) * NODE_HEIGHT;

		if (row >= json_array_size(tree) ||
		    strcmp(json_text_at(node, "parent"), parent) != 0)
			continue;
		if (depth)
			fprintf(out, "<path class=\"line calm\" d=\"M%g %gV%gH%g\"/>",
				x - NODE_INDENT, parent_y + 6, y, x);
		fprintf(out,
			"<circle class=\"fill plain\" cx=\"%g\" cy=\"%g\" r=\"6\"/>"
			"<text class=name x=\"%g\" y=\"%g\">%s</text>\n",
			x, y, x + 12, y + 4, HTML(name));
		row = draw_children(out, tree, name, depth + 1, row + 1);
	}
	return row;
}

static void write_tree(FILE *out, const json_t *tree)
{
	page_section(
		out, "The tree",
		"The metrics that the TAN chose. Each depends on the state and on the one that it "
		"hangs from.");
	fprintf(out, "<svg viewBox=\"0 0 960 %zu\" role=img aria-label=\"tree of metrics\">\n",
		json_array_size(tree) * NODE_HEIGHT);
	draw_children(out, tree, "", 0, 0);
	fputs("</svg>\n", out);
}

static const struct {
	const char *key, *class, *meaning;
} sweep_series[] = {
	{ "balanced_accuracy", "plain", "a TAN for each threshold" },
	{ "fixed", "medium", "the first TAN, kept fixed" },
	{ "single_metric", "calm", "the baseline metric alone" },
};

static double sweep_fraction(const json_t *sweep, size_t index)
{
	return (index + 0.5) / json_array_size(sweep);
}

static void draw_sweep_series(const struct plot *plot, const json_t *sweep, const char *key,
			      const char *class)
{
	const json_t *point;
	bool joined = false;
	size_t i;

	fprintf(plot->out, "<path class=\"line %s\" d=\"", class);
	json_array_foreach(sweep, i, point) {
		double value = json_number_at(point, key);

		if (!isnan(value))
			fprintf(plot->out, "%c%.1f %.1f", joined ? 'L' : 'M',
				plot__x(plot, sweep_fraction(sweep, i)), plot__y(plot, value));
		joined = !isnan(value);
	}
	fputs("\"/>\n", plot->out);
}

static void write_sweep(FILE *out, const json_t *sweep)
{
	struct plot plot = plot_wide(out, SWEEP_HEIGHT, 1);
	const json_t *point;
	size_t i;

	plot.floor = 0.5;
	fputs("<h2>Threshold sweep</h2>\n<p class=hint>Balanced accuracy as the threshold moves "
	      "through "
	      "the percentiles. ",
	      out);
	for (size_t series = 0; series < ARRAY_SIZE(sweep_series); series++) {
		bool present = false;

		json_array_foreach(sweep, i, point) {
			double value = json_number_at(point, sweep_series[series].key);

			plot.floor = fmin(plot.floor, floor(value * 10) / 10);
			present |= !isnan(value);
		}
		if (present)
			page_key(out, sweep_series[series].class, sweep_series[series].meaning);
	}
	fputs("</p>\n", out);
	plot__open(&plot, "balanced accuracy at each threshold");
	plot__value_axis(&plot, "share");
	for (size_t series = ARRAY_SIZE(sweep_series); series-- > 0;)
		draw_sweep_series(&plot, sweep, sweep_series[series].key,
				  sweep_series[series].class);
	json_array_foreach(sweep, i, point) {
		char label[32];

		snprintf(label, sizeof(label), "p%.3g", json_number_at(point, "percentile"));
		if (i % (json_array_size(sweep) / 16 + 1) == 0)
			plot__label_below(&plot, sweep_fraction(sweep, i), label);
	}
	plot__close(&plot);
}

static void write_picks(FILE *out, const json_t *picks, size_t thresholds)
{
	const json_t *pick;
	size_t i;

	page_table(out, "Metric|Thresholds at which it was chosen");
	json_array_foreach(picks, i, pick)
		fprintf(out,
			"<tr><td>%s<td><span class=\"bar plain\" "
			"style=\"width:%.0fpx\"></span>%.0f\n",
			HTML(json_text_at(pick, "metric")),
			PICKED_BAR_PIXELS * json_number_at(pick, "count") / thresholds,
			json_number_at(pick, "count"));
	page_table_end(out);
}

static void write_evaluation(FILE *out, const void *evaluation)
{
	const json_t *confusion = json_object_get(evaluation, "confusion");
	const json_t *tree = json_object_get(evaluation, "tree");
	const json_t *sweep = json_object_get(evaluation, "sweep");

	fputs("<header>stalldx</header>\n<h1>Model evaluation</h1>\n<div class=figures>\n", out);
	page_figure(out, MEASURE(evaluation, "balanced_accuracy"), "balanced accuracy");
	page_figure(out, MEASURE(evaluation, "accuracy"), "accuracy");
	page_figure(out, MEASURE(evaluation, "macro_f1"), "macro F1");
	fputs("</div>\n", out);
	write_labels(out, json_object_get(evaluation, "labels"));
	if (json_is_object(confusion))
		write_confusion(out, confusion);
	if (json_array_size(tree))
		write_tree(out, tree);
	if (json_array_size(sweep)) {
		write_sweep(out, sweep);
		write_picks(out, json_object_get(evaluation, "picked"), json_array_size(sweep));
	}
}

int report_evaluation(const char *path, const json_t *evaluation)
{
	return page_write(path, "stalldx model evaluation", write_evaluation, evaluation);
}
