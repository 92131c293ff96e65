/*
 * The JSON of a model, ours or XGBoost's. Parsed JSON takes up to 80 times the room of its text, so
 * the text is measured first, and the trees are parsed one at a time.
 */
#pragma once

#include <jansson.h>

#include "model/file/survey.h"
#include "util/whole_file.h"

struct model_json {
	json_t *root; /* an object, with an empty list in place of the trees */
	struct whole_file file;
	struct model_survey survey;
};

/* Read a file, gzipped or not, whose "trees" are in the object `parent`. Release it in any case. */
int model_json__read(struct model_json *json, const char *path, const char *parent);
void model_json__release(struct model_json *json);

/* How many trees the file holds for `list`, which is its "trees" in the root. */
size_t model_json__tree_count(const struct model_json *json, const json_t *list);

/* A new reference to a tree. They are taken in order, each once. */
json_t *model_json__take_tree(struct model_json *json, const json_t *list, size_t index);
