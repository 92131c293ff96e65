/* What a TAN says about a row, and about itself. */
#include <stdlib.h>
#include <string.h>

#include "tools/cli/model/json_fields.h"
#include "tools/cli/model/tan/tan_cli.h"
#include "util/text.h"

#define RANGES_TEXT_MAX 128

/* The metrics that are present and whose weight is, or is not, positive; the strongest first. */
static json_t *list_weights(const struct tan *tan, const float *row, const float *weights,
			    bool positive)
{
	json_t *list = json_array();

	for (size_t i = 0; i < tan->metric_count; i++) {
		size_t place = 0;

		if (isnan(row[i]) || (weights[i] > 0) != positive)
			continue;
		while (fabs(json_number_at(json_array_get(list, place), "weight")) >=
		       fabsf(weights[i]))
			place++;
		json_array_insert_new(list, place,
				      json_pack("{s:o, s:o, s:o}", "feature",
						json_text(tan->metrics[i].name), "value",
						json_measure(row[i]), "weight",
						json_measure(weights[i])));
	}
	return list;
}

json_t *tan_cli_prediction(const struct model *model, const float *row, bool explain)
{
	const struct tan *tan = model->tan;
	float weights[TAN_MAX_METRICS] = { 0 };
	double log_odds = tan_scorer__score(model->tan_scorer, row, weights);
	json_t *prediction = json_pack(
		"{s:[s], s:{s:o, s:o}}", "labels", tan->state_names[log_odds > 0], "scores",
		tan->state_names[TAN_COMPLIANT], json_measure(tan_probability(-log_odds)),
		tan->state_names[TAN_VIOLATING], json_measure(tan_probability(log_odds)));

	if (explain)
		json_object_update_new(
			prediction,
			json_pack("{s:o, s:o, s:o}", "log_odds", json_measure(log_odds),
				  "attributed", list_weights(tan, row, weights, true), "exonerated",
				  list_weights(tan, row, weights, false)));
	return prediction;
}

static json_t *describe_metric(const struct tan *tan, size_t index)
{
	const struct tan_metric *metric = &tan->metrics[index];
	struct tan_range ranges[TAN_MAX_RANGES];
	size_t count = tan__violating_ranges(tan, index, ranges);
	json_t *violating = json_array();

	for (size_t i = 0; i < count; i++)
		json_array_append_new(violating,
				      json_pack("{s:o, s:o}", "from", json_measure(ranges[i].low),
						"to", json_measure(ranges[i].high)));
	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "metric", json_text(metric->name), "parent",
			 json_text(metric->parent < 0 ? NULL : tan->metrics[metric->parent].name),
			 "min", json_measure(metric->low), "max", json_measure(metric->high),
			 "violating", violating);
}

json_t *tan_cli_structure(const struct tan *tan)
{
	json_t *metrics = json_array(), *tree = json_array();

	for (size_t i = 0; i < tan->metric_count; i++) {
		json_array_append_new(metrics, json_text(tan->metrics[i].name));
		json_array_append_new(tree, describe_metric(tan, i));
	}
	return json_pack("{s:o, s:s, s:o}", "metrics", metrics, "transform",
			 tan->metrics[0].log_scale ? "log" : "none", "tree", tree);
}

json_t *tan_cli_summary(const struct tan *tan)
{
	json_t *summary = json_pack(
		"{s:[o, o], s:o, s:o}", "labels", json_text(tan->state_names[TAN_COMPLIANT]),
		json_text(tan->state_names[TAN_VIOLATING]), "prior", json_measure(tan->prior),
		"selection_accuracy", json_measure(tan->selection_accuracy));

	json_object_update_new(summary, tan_cli_structure(tan));
	return summary;
}

static const char *ranges_in_words(const json_t *node, char out[RANGES_TEXT_MAX])
{
	const json_t *range;
	size_t i, used = 0;

	json_array_foreach(json_object_get(node, "violating"), i, range) {
		double from = json_number_at(range, "from"), to = json_number_at(range, "to");
		const char *join = i ? " or " : "";

		if (isnan(from) && isnan(to))
			return "at any value";
		if (isnan(from) || isnan(to))
			used += snprintf(out + used, RANGES_TEXT_MAX - used, "%s%s %.5g", join,
					 isnan(to) ? "above" : "below", isnan(to) ? from : to);
		else
			used += snprintf(out + used, RANGES_TEXT_MAX - used, "%sfrom %.5g to %.5g",
					 join, from, to);
	}
	return used ? out : "only together with others";
}

/* Children come after their parent, so the search for them starts at `first`. */
static void print_children(const json_t *tree, const char *parent, size_t first, int indent)
{
	for (size_t i = first; i < json_array_size(tree); i++) {
		const json_t *node = json_array_get(tree, i);
		const char *above = optional_text_at(node, "parent");
		char words[RANGES_TEXT_MAX];

		if (parent && above ? strcmp(parent, above) != 0 : parent != above)
			continue;
		printf("\t%*s%-*s  %s  (seen %.5g to %.5g)\n", indent, "", 32 - indent,
		       PRINTABLE(json_text_at(node, "metric")), ranges_in_words(node, words),
		       json_number_at(node, "min"), json_number_at(node, "max"));
		print_children(tree, json_text_at(node, "metric"), i + 1, indent + 2);
	}
}

void tan_cli_print_tree(const json_t *structure)
{
	printf("\t%-32s  points to a violation\n", "metric, under its parent");
	print_children(json_object_get(structure, "tree"), NULL, 0, 0);
}

void tan_cli_print_summary(const json_t *summary)
{
	printf("tan  metrics %zu  transform %s  prior %g  balanced accuracy in selection %.3f\n",
	       json_array_size(json_object_get(summary, "metrics")),
	       json_text_at(summary, "transform"), json_number_at(summary, "prior"),
	       json_number_at(summary, "selection_accuracy"));
	tan_cli_print_tree(summary);
}

static void write_dot_text(FILE *out, const char *text)
{
	for (const char *at = PRINTABLE(text); *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
		if (*at == '&')
			fputs("amp;", out);
	}
}

char *tan_cli_graphviz(const struct tan *tan)
{
	char *text = NULL, words[RANGES_TEXT_MAX];
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fputs("digraph tan {\n\tnode [shape=box];\n\tstate [shape=ellipse, label=\"", out);
	write_dot_text(out, tan->state_names[TAN_VIOLATING]);
	fputs("?\"];\n", out);
	for (size_t i = 0; i < tan->metric_count; i++) {
		json_t *node = describe_metric(tan, i);

		fprintf(out, "\tm%zu [label=\"", i);
		write_dot_text(out, tan->metrics[i].name);
		fprintf(out, "\\n%s\"];\n\tstate -> m%zu [style=dashed];\n",
			ranges_in_words(node, words), i);
		if (tan->metrics[i].parent != TAN_NONE)
			fprintf(out, "\tm%d -> m%zu;\n", tan->metrics[i].parent, i);
		json_decref(node);
	}
	fputs("}\n", out);
	if (!fclose(out))
		return text;
	free(text);
	return NULL;
}
