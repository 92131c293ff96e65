#include "model/file/json_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/array.h"
#include "util/error.h"

/* XGBoost's binary form opens with a brace too, and then a typed length. */
static bool is_ubjson(const struct whole_file *file)
{
	return file->size > 2 && !strncmp(file->data, "{L", 2);
}

/*
 * XGBoost writes two words that JSON lacks. NaN is the threshold of a categorical split: as an
 * empty list it parses, so the model is refused for what it holds and not for its syntax.
 */
static const char *const stand_ins[][2] = { { "NaN", "[ ]" }, { "Infinity", "3.402e38" } };

static void replace_non_numbers(char *text)
{
	bool quoted = false;

	for (char *at = text; *at; at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == '"')
			quoted = !quoted;
		for (size_t i = 0; !quoted && i < ARRAY_SIZE(stand_ins); i++) {
			const char *word = stand_ins[i][0];

			if (*at == *word && !strncmp(at, word, strlen(word)))
				memcpy(at, stand_ins[i][1], strlen(word));
		}
	}
}

/* Gives the parser blanks in place of the trees, so that its lines and columns are the file's. */
struct parser_input {
	const struct model_json *json;
	size_t at;
};

static size_t read_piece(void *buffer, size_t room, void *context)
{
	struct parser_input *input = context;
	const struct model_survey *survey = &input->json->survey;
	const struct whole_file *file = &input->json->file;
	size_t size = MIN(room, file->size - input->at);
	char *piece = memcpy(buffer, file->data + input->at, size);

	for (size_t i = 0; i < size; i++, input->at++)
		if (input->at >= survey->trees_start && input->at < survey->trees_end &&
		    piece[i] != '\n')
			piece[i] = ' ';
	return size;
}

static int truncated(const char *name)
{
	return error_set(EINVAL, "%s is truncated: it ends in the middle of the model", name);
}

static int parse(struct model_json *json, const char *name, const char *parent)
{
	struct whole_file *file = &json->file;
	struct parser_input input = { .json = json };
	json_error_t problem;
	int err = model_survey__take(&json->survey, file->data, file->size, parent);

	if (err == -ENODATA)
		return truncated(name);
	if (err)
		return error_set(-err, "%s: %s", name, error_message());
	replace_non_numbers(file->data);
	json->root = json_load_callback(read_piece, &input, JSON_REJECT_DUPLICATES, &problem);
	if (json->root)
		return 0;
	if (json_error_code(&problem) == json_error_out_of_memory)
		return error_no_memory();
	/* A cut inside a number or a word shows as a bad last token, where a whole file has a
	 * brace. */
	if (json_error_code(&problem) == json_error_premature_end_of_input ||
	    ((size_t)problem.position >= file->size && file->data[file->size - 1] != '}'))
		return truncated(name);
	return error_set(EINVAL, "%s:%d:%d: not valid JSON: %s", name, problem.line, problem.column,
			 problem.text);
}

int model_json__read(struct model_json *json, const char *path, const char *parent)
{
	const char *name = path_display_name(path);
	struct whole_file *file = &json->file;
	int err;

	*json = (struct model_json){ 0 };
	err = whole_file__read(file, path, MODEL_MAX_BYTES);
	if (err)
		return err;
	if (is_ubjson(file))
		return error_set(
			EINVAL,
			"%s is UBJSON; have XGBoost save it under a name that ends in .json", name);
	/* Converting would hold the text twice, and no program writes a large model so. */
	if (file->size > WHOLE_FILE_HEAD_BYTES && (unsigned char)*file->data >= 0xfe)
		return error_set(EFBIG, "%s is larger than the limit of %zu MiB for UTF-16", name,
				 WHOLE_FILE_HEAD_BYTES >> 20);
	err = whole_file__make_text(file, name);
	if (err)
		return error_set(-err, "%s; a model must be JSON", error_message());
	if (file->cut_short)
		return truncated(name);
	if (!file->size)
		return error_set(EINVAL, "%s is empty", name);
	if (file->data[strspn(file->data, " \t\n")] != '{')
		return error_set(
			EINVAL,
			"%s is not a model: it does not hold a JSON object (XGBoost writes "
			"one with save_model(), not dump_model())",
			name);
	return parse(json, name, parent);
}

void model_json__release(struct model_json *json)
{
	json_decref(json->root);
	free(json->file.data);
}

/* A list that the survey did not take for the trees was parsed with the rest. */
size_t model_json__tree_count(const struct model_json *json, const json_t *list)
{
	return json_array_size(list) ?: json->survey.tree_count;
}

json_t *model_json__take_tree(struct model_json *json, const json_t *list, size_t index)
{
	struct model_survey *left = &json->survey;
	const char *text = json->file.data + left->trees_start;
	json_error_t problem;
	json_t *tree;

	if (json_array_size(list))
		return json_incref(json_array_get(list, index));
	tree = json_loadb(text, left->trees_end - left->trees_start,
			  JSON_REJECT_DUPLICATES | JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY,
			  &problem);
	if (!tree) {
		error_set(EINVAL, "not valid JSON: %s", problem.text);
		return NULL;
	}
	text += problem.position + strspn(text + problem.position, " \t\n");
	left->trees_start = text + 1 - json->file.data;
	if (*text == (index + 1 < left->tree_count ? ',' : ']'))
		return tree;
	json_decref(tree);
	error_set(EINVAL, "not valid JSON: no comma or bracket follows it");
	return NULL;
}
