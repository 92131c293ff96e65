#include "model/file/fields.h"

#include <stdlib.h>
#include <string.h>

#include "model/base/array.h"
#include "model/base/error.h"
#include "model/base/whole_file.h"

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

/* A cut inside a number or a word shows as a bad last token, where a whole file has a brace. */
static bool ends_early(const struct whole_file *file, const json_error_t *problem)
{
	return json_error_code(problem) == json_error_premature_end_of_input ||
	       ((size_t)problem->position >= file->size && file->data[file->size - 1] != '}');
}

static json_t *parse(struct whole_file *file, const char *name)
{
	json_error_t problem;
	json_t *json;

	if (is_ubjson(file)) {
		error_set(EINVAL,
			  "%s is UBJSON; have XGBoost save it under a name that ends in .json",
			  name);
		return NULL;
	}
	if (whole_file__make_text(file, name)) {
		error_set(errno, "%s; a model must be JSON", error_message());
		return NULL;
	}
	replace_non_numbers(file->data);
	json = json_loadb(file->data, file->size, JSON_REJECT_DUPLICATES, &problem);
	if (json_is_object(json) && !file->cut_short)
		return json;
	if (!file->size && !file->cut_short)
		error_set(EINVAL, "%s is empty", name);
	else if (!file->cut_short && file->data[strspn(file->data, " \t\n")] != '{')
		error_set(EINVAL,
			  "%s is not a model: it does not hold a JSON object (XGBoost writes one "
			  "with save_model(), not dump_model())",
			  name);
	else if (file->cut_short || ends_early(file, &problem))
		error_set(EINVAL, "%s is truncated: it ends in the middle of the model", name);
	else
		error_set(EINVAL, "%s:%d:%d: not valid JSON: %s", name, problem.line,
			  problem.column, problem.text);
	json_decref(json);
	return NULL;
}

json_t *model_json_read(const char *path)
{
	struct whole_file file;
	json_t *json;

	if (whole_file__read(&file, path, MODEL_MAX_BYTES))
		return NULL;
	json = parse(&file, path_display_name(path));
	free(file.data);
	return json;
}

static const char **list_names(const json_t *array, const char *what)
{
	size_t count = json_array_size(array);
	const char **names = calloc(count + 1, sizeof(*names));

	if (!names) {
		error_no_memory();
		return NULL;
	}
	for (size_t i = 0; i < count || !i; i++) {
		names[i] = json_string_value(json_array_get(array, i));
		if (!names[i]) {
			free(names);
			error_set(EINVAL, "'%s' is not a list of names", what);
			return NULL;
		}
	}
	return names;
}

struct gbdt *gbdt__new_from_json_names(struct gbdt_shape shape, const json_t *inputs,
				       const json_t *heads)
{
	const char **input_names = list_names(inputs, "inputs");
	const char **head_names = list_names(heads, "heads");
	struct gbdt *gbdt;

	shape.input_count = json_array_size(inputs);
	shape.head_count = json_array_size(heads);
	shape.input_names = input_names;
	shape.head_names = head_names;
	gbdt = input_names && head_names ? gbdt__new(&shape) : NULL;
	free(input_names);
	free(head_names);
	return gbdt;
}
