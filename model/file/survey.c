#include "model/file/survey.h"

#include <string.h>

#include "model/gbdt/gbdt.h"
#include "util/array.h"
#include "util/error.h"

/* What Jansson and malloc take for each value, with its place in a list, beside its text. */
#define SCALAR_BYTES 48
#define STRING_BYTES 96
#define ARRAY_BYTES 144
#define OBJECT_BYTES 240

#define MAX_DEPTH 64
#define BLANKS " \t\r\n,:"

enum tally {
	NODES,
	INPUTS,
	OUTPUTS,
	NO_TALLY
};

static const struct {
	const char *key;
	enum tally tally;
} tallied_lists[] = {
	{ "nodes", NODES },   { "left_children", NODES },  { "inputs", INPUTS },
	{ "bases", OUTPUTS }, { "feature_names", INPUTS },
};

struct level {
	const char *key; /* the text after the opening quote of its key, or "" */
	enum tally tally;
	size_t count;
};

struct scan {
	struct model_survey *survey;
	const char *text, *parent;
	const char *key; /* of the value that comes next */
	struct level levels[MAX_DEPTH + 1];
	size_t depth, trees_depth; /* the latter is 0 outside the list of trees */
	size_t nodes, tree_bytes, rest_bytes;
};

static bool is_key(const char *key, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(key, name, length) && key[length] == '"';
}

static int spend(struct scan *scan, size_t bytes)
{
	if (scan->trees_depth && (scan->tree_bytes += bytes) > MODEL_MAX_TREE_BYTES)
		return error_set(E2BIG, "tree %zu takes more than the limit of %zu MiB once parsed",
				 scan->survey->tree_count - 1, MODEL_MAX_TREE_BYTES >> 20);
	if (!scan->trees_depth && (scan->rest_bytes += bytes) > MODEL_MAX_REST_BYTES)
		return error_set(E2BIG,
				 "its JSON beside the trees takes more than the limit of %zu MiB "
				 "once parsed",
				 MODEL_MAX_REST_BYTES >> 20);
	return 0;
}

static int note_value(struct scan *scan, size_t bytes)
{
	struct level *level = &scan->levels[scan->depth];

	level->count++;
	if (scan->trees_depth && scan->depth == scan->trees_depth) {
		scan->survey->tree_count++;
		scan->tree_bytes = 0;
	}
	if ((scan->trees_depth && level->tally == NODES && ++scan->nodes > GBDT_MAX_NODES) ||
	    scan->survey->tree_count > GBDT_MAX_NODES)
		return error_set(E2BIG, "the model has more than the limit of %d nodes",
				 GBDT_MAX_NODES);
	if (level->tally == INPUTS && level->count > GBDT_MAX_INPUTS)
		return error_set(E2BIG, "the model has more than the limit of %d inputs",
				 GBDT_MAX_INPUTS);
	if (level->tally == OUTPUTS && level->count > GBDT_MAX_OUTPUTS)
		return error_set(E2BIG, "the model has more than the limit of %d outputs",
				 GBDT_MAX_OUTPUTS);
	return spend(scan, bytes);
}

static int open_level(struct scan *scan, const char *at)
{
	struct level level = { .key = scan->key, .tally = NO_TALLY };
	int err = note_value(scan, *at == '[' ? ARRAY_BYTES : OBJECT_BYTES);

	if (scan->depth == MAX_DEPTH)
		return error_set(E2BIG, "its JSON is nested past the limit of %d levels",
				 MAX_DEPTH);
	for (size_t i = 0; *at == '[' && *level.key && i < ARRAY_SIZE(tallied_lists); i++)
		if (is_key(level.key, tallied_lists[i].key))
			level.tally = tallied_lists[i].tally;
	if (*at == '[' && !scan->survey->trees_start && is_key(level.key, "trees") &&
	    is_key(scan->levels[scan->depth].key, scan->parent)) {
		scan->survey->trees_start = at + 1 - scan->text;
		scan->trees_depth = scan->depth + 1;
	}
	scan->levels[++scan->depth] = level;
	return err;
}

static void close_level(struct scan *scan, const char *at)
{
	if (scan->trees_depth && scan->depth == scan->trees_depth) {
		scan->survey->trees_end = at - scan->text;
		scan->trees_depth = 0;
	}
	scan->depth -= scan->depth > 0;
}

static const char *after_string(const char *at)
{
	for (at++; *(at += strcspn(at, "\"\\")) == '\\';)
		at += at[1] ? 2 : 1;
	return at + (*at == '"');
}

/* Moves `cursor` past one token and the blanks after it. */
static int take_token(struct scan *scan, const char **cursor)
{
	const char *at = *cursor, *end = at + 1, *key = "";
	int err = 0;

	if (*at == '[' || *at == '{') {
		err = open_level(scan, at);
	} else if (*at == ']' || *at == '}') {
		close_level(scan, at);
	} else if (*at == '"') {
		end = after_string(at);
		key = at + 1;
		/* The parser holds a string twice while it reads it. */
		err = note_value(scan, STRING_BYTES + 2 * (end - at));
	} else {
		end += strcspn(end, BLANKS "\"[]{}");
		err = note_value(scan, SCALAR_BYTES + (end - at));
	}
	scan->key = key;
	*cursor = end + strspn(end, BLANKS);
	return err;
}

int model_survey__take(struct model_survey *survey, const char *text, size_t size,
		       const char *parent)
{
	struct scan scan = { .survey = survey,
			     .text = text,
			     .parent = parent,
			     .key = "",
			     .levels = { { .key = "", .tally = NO_TALLY } } };
	const char *cursor = text;
	int err = 0;

	*survey = (struct model_survey){ 0 };
	if (size > MODEL_MAX_BYTES)
		return error_set(EFBIG, "it is larger than the limit of %zu MiB",
				 MODEL_MAX_BYTES >> 20);
	while (!err && *cursor)
		err = take_token(&scan, &cursor);
	if (!err && scan.trees_depth)
		return error_set(ENODATA, "its list of trees has no end");
	/* A list without trees is the parser's to check. */
	if (!survey->tree_count)
		*survey = (struct model_survey){ 0 };
	return err;
}
