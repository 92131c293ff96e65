/* The parts of the `model` object that are particular to the TAN. */
#pragma once

#include "model/learn/name_list.h"
#include "model/model.h"
#include "model/table/table.h"
#include "model/tan/tan.h"
#include "tools/cli/cli.h"

/* clang-format off */
#define TAN_KEYWORDS \
	{ "metrics", "N", "tan: select at most this many (8; up to 16)", false }, \
	{ "force", "A,B", "tan: metrics that must be in the model", false }, \
	{ "ban", "A,B", "tan: metrics that must not be", false }, \
	{ "edges", "PARENT>CHILD,...", "tan: fixed edges of the tree; their metrics are forced", false }, \
	{ "prior", "P", "tan: the prior probability of a violation (0.5)", false }, \
	{ "transform", "auto|none|log", "tan: by default, whichever the training rows favour", false }, \
	{ "floor", "SHARE", "tan: the part of a metric's variance that is added to each state's", false }
/* clang-format on */

struct tan_settings {
	struct tan_opts opts;
	struct name_list forced, banned, edge_texts;
	struct tan_edge edges[TAN_MAX_METRICS];
};

/* `settings` starts as zero and must then stay in place. Release it even if this fails. */
int tan_settings__read(struct tan_settings *settings, const struct cli_args *args);
void tan_settings__release(struct tan_settings *settings);

/* Fail on a name that is not a feature, suggesting the nearest column. */
int tan_settings__check(const struct tan_settings *settings, const struct table *table,
			const struct dataset *dataset);
int require_feature(const struct table *table, const struct dataset *dataset, const char *name);

/*
 * For a row in the order of the model's metrics: {"labels", "scores"} and, if `explain`,
 * "log_odds", "attributed" and "exonerated": [{"feature", "value", "weight"}], strongest first.
 */
json_t *tan_cli_prediction(const struct model *model, const float *row, bool explain);

/* {"metrics": [name], "transform", "tree": [{"metric", "parent", "violating": [{"from", "to"}]}]}
 */
json_t *tan_cli_structure(const struct tan *tan);
void tan_cli_print_tree(const json_t *structure);

/* The structure, with the states, the prior and the accuracy of the selection. */
json_t *tan_cli_summary(const struct tan *tan);
void tan_cli_print_summary(const json_t *summary);

/* The tree in the DOT language. Release with free(). */
char *tan_cli_graphviz(const struct tan *tan);
