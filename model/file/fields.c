#include "model/file/fields.h"

#include <stdlib.h>

#include "util/error.h"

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
