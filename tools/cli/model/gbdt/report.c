/* What boosted trees say about a row, and about themselves. */
#include <stdio.h>
#include <stdlib.h>

#include "model/gbdt/scorer.h"
#include "tools/cli/model/gbdt/gbdt_cli.h"
#include "util/text.h"

#define FEATURES_PRINTED 20

struct ranked {
	size_t input;
	double weight;
};

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->input < b->input ? -1 : a->input > b->input;
}

/* The inputs of positive weight, heaviest first, with their values if there is a row. */
static json_t *rank_inputs(const struct gbdt *gbdt, const float *weights, const char *key,
			   const float *row)
{
	struct ranked *ranked = calloc(gbdt->input_count, sizeof(*ranked));
	json_t *list = ranked ? json_array() : NULL;
	size_t count = 0;

	if (!ranked)
		return NULL;
	for (size_t i = 0; i < gbdt->input_count; i++)
		if (weights[i] > 0)
			ranked[count++] = (struct ranked){ i, weights[i] };
	qsort(ranked, count, sizeof(*ranked), compare_ranked);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(
			list, json_pack("{s:o, s:o*, s:o}", "feature",
					json_text(gbdt->input_names[ranked[i].input]), "value",
					row ? json_measure(row[ranked[i].input]) : NULL, key,
					json_measure(ranked[i].weight)));
	free(ranked);
	return list;
}

static json_t *describe(const struct gbdt *gbdt, const float *probabilities)
{
	json_t *labels = json_array(), *scores = json_object();
	bool holds[gbdt->head_count];
	size_t holding = gbdt__decide(gbdt, probabilities, holds);
	double none = 1;

	for (size_t head = 0; head < gbdt->head_count; head++) {
		if (holds[head])
			json_array_append_new(labels, json_text(gbdt->head_names[head]));
		json_object_set_new(scores, gbdt->head_names[head],
				    json_measure(probabilities[head]));
		none *= 1 - probabilities[head];
	}
	if (gbdt->otherwise) {
		if (!holding)
			json_array_append_new(labels, json_text(gbdt->otherwise));
		json_object_set_new(scores, gbdt->otherwise, json_measure(none));
	}
	return json_pack("{s:o, s:o}", "labels", labels, "scores", scores);
}

json_t *gbdt_cli_prediction(const struct model *model, const float *row)
{
	float probabilities[model->gbdt->head_count];

	gbdt_scorer__score(model->gbdt_scorer, row, probabilities);
	return describe(model->gbdt, probabilities);
}

json_t *gbdt_cli_explanation(const struct model *model, const float *row)
{
	const struct gbdt *gbdt = model->gbdt;
	float probabilities[gbdt->head_count], weights[gbdt->input_count];
	size_t head;
	json_t *json;

	gbdt_scorer__score(model->gbdt_scorer, row, probabilities);
	head = gbdt__likeliest(gbdt, probabilities);
	gbdt_scorer__explain(model->gbdt_scorer, row, head, weights);
	json = describe(gbdt, probabilities);
	json_object_set_new(json, "label", json_text(gbdt->head_names[head]));
	json_object_set_new(json, "attributed", rank_inputs(gbdt, weights, "weight", row));
	return json;
}

json_t *gbdt_cli_summary(const struct model *model)
{
	const struct gbdt *gbdt = model->gbdt;
	float shares[gbdt->input_count];
	json_t *labels = json_array();
	uint32_t depth = 0;

	for (size_t head = 0; head < gbdt->head_count; head++)
		json_array_append_new(labels, json_text(gbdt->head_names[head]));
	for (size_t i = 0; i < gbdt->tree_count; i++)
		depth = gbdt->trees[i].depth > depth ? gbdt->trees[i].depth : depth;
	gbdt__importance(gbdt, shares);
	return json_pack("{s:s, s:o, s:i, s:i, s:i, s:i, s:i, s:o}", "link",
			 gbdt_link__name(gbdt->link), "labels", labels, "inputs",
			 (int)gbdt->input_count, "voters", (int)gbdt->voter_count, "trees",
			 (int)gbdt->tree_count, "nodes", (int)gbdt->node_count, "depth", (int)depth,
			 "importance", rank_inputs(gbdt, shares, "share", NULL));
}

void gbdt_cli_print_summary(const json_t *summary)
{
	const json_t *importance = json_object_get(summary, "importance");
	const char *key;
	json_t *item;
	size_t i;

	printf("gbdt  %s", json_text_at(summary, "link"));
	json_object_foreach((json_t *)summary, key, item)
		if (json_is_integer(item))
			printf("  %s %lld", key, json_integer_value(item));
	printf("\nlabels");
	json_array_foreach(json_object_get(summary, "labels"), i, item)
		printf("%s %s", i ? "," : " ", PRINTABLE(json_string_value(item)));
	printf("\nimportance (share of the loss that splits removed)\n");
	json_array_foreach(importance, i, item)
		if (i < FEATURES_PRINTED)
			printf("\t%5.1f%%  %s\n", 100 * json_number_at(item, "share"),
			       PRINTABLE(json_text_at(item, "feature")));
	if (json_array_size(importance) > FEATURES_PRINTED)
		printf("\tand %zu more; -j lists them all\n",
		       json_array_size(importance) - FEATURES_PRINTED);
}
