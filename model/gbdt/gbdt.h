/* Gradient-boosted trees, as trained, imported or read from a file. */
#pragma once

#include <jansson.h>

#include "model/gbdt/score/layout.h"

#define GBDT_MAX_INPUTS 65535
#define GBDT_MAX_NODES 2000000

struct gbdt {
	enum gbdt_link link;
	size_t input_count;
	size_t head_count;
	size_t voter_count;
	char **input_names;
	char **head_names;
	char *otherwise; /* optional: the label of a row for which no logistic head holds */
	float *bases;	 /* one for each output: voter * head_count + head */
	struct gbdt_tree *trees;
	size_t tree_count, tree_capacity;
	struct gbdt_node *nodes;
	size_t node_count, node_capacity;
};

struct gbdt_shape {
	enum gbdt_link link;
	size_t input_count;
	size_t head_count;
	size_t voter_count;
	const char *const *input_names;
	const char *const *head_names;
};

const char *gbdt_link__name(enum gbdt_link link);

/* Whether a leaf or a base is small enough that no sum of them overflows. */
bool gbdt_odds_in_range(float log_odds);

/* Whether the counts are within the limits. */
int gbdt_shape__check(const struct gbdt_shape *shape);

/* A model with no trees yet. The names are copied. */
struct gbdt *gbdt__new(const struct gbdt_shape *shape);
void gbdt__free(struct gbdt *gbdt);

/* Append the tree whose root is nodes[0], or say why it is not a tree. */
int gbdt__add_tree(struct gbdt *gbdt, size_t output, const struct gbdt_node *nodes, size_t count);

int gbdt__set_otherwise(struct gbdt *gbdt, const char *label);

size_t gbdt__likeliest(const struct gbdt *gbdt, const float *probabilities);

/* Mark the heads that hold: the likeliest under softmax, else those above one half. Counts them. */
size_t gbdt__decide(const struct gbdt *gbdt, const float *probabilities, bool *holds);

/* One model in which `voters`, all of one shape, have an equal say. */
struct gbdt *gbdt__vote(struct gbdt *const *voters, size_t count);

/* Each input's share of the loss that all splits removed. */
void gbdt__importance(const struct gbdt *gbdt, float *shares);

json_t *gbdt__to_json(const struct gbdt *gbdt);

/* `json` is the member of `file` that holds the model. */
struct model_json;
struct gbdt *gbdt__from_json(const json_t *json, struct model_json *file);

/* The form that scores (scorer.h). It points into `gbdt`, which must outlive it. */
struct gbdt_scorer *gbdt__lower(const struct gbdt *gbdt);
void gbdt_scorer__free(struct gbdt_scorer *scorer);
