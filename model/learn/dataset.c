#include "model/learn/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/error.h"

static struct dataset *out_of_memory(struct dataset *half_built)
{
	dataset__free(half_built);
	error_no_memory();
	return NULL;
}

struct dataset *dataset__new(size_t rows, const char *const *feature_names, size_t feature_count)
{
	struct dataset *dataset = calloc(1, sizeof(*dataset));

	if (!dataset)
		return out_of_memory(NULL);
	dataset->rows = rows;
	dataset->normal_class = NO_CLASS;
	dataset->group_count = 1;
	dataset->feature_names = calloc(feature_count + 1, sizeof(*dataset->feature_names));
	dataset->values = calloc(rows * feature_count + 1, sizeof(*dataset->values));
	dataset->labels = calloc(rows + 1, sizeof(*dataset->labels));
	dataset->groups = calloc(rows + 1, sizeof(*dataset->groups));
	if (!dataset->feature_names || !dataset->values || !dataset->labels || !dataset->groups)
		return out_of_memory(dataset);

	dataset->feature_count = feature_count;
	for (size_t i = 0; i < feature_count; i++) {
		dataset->feature_names[i] = strdup(feature_names[i]);
		if (!dataset->feature_names[i])
			return out_of_memory(dataset);
	}
	for (size_t i = 0; i < rows * feature_count; i++)
		dataset->values[i] = NAN;
	return dataset;
}

void dataset__free(struct dataset *dataset)
{
	if (!dataset)
		return;
	for (size_t i = 0; i < dataset->feature_count; i++)
		free(dataset->feature_names[i]);
	for (size_t i = 0; i < dataset->class_count; i++)
		free(dataset->class_names[i]);
	free(dataset->feature_names);
	free(dataset->values);
	free(dataset->labels);
	free(dataset->current);
	free(dataset->groups);
	free(dataset);
}

void dataset__row(const struct dataset *dataset, size_t row, float *features)
{
	for (size_t i = 0; i < dataset->feature_count; i++)
		features[i] = dataset__column(dataset, i)[row];
}

int find_name(const char *const *names, size_t count, const char *name)
{
	int found = -1;

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(names[i], name))
			return i;
		if (found < 0 && !strcasecmp(names[i], name))
			found = i;
	}
	return found;
}

int dataset__find(const struct dataset *dataset, const char *name)
{
	return find_name((const char *const *)dataset->feature_names, dataset->feature_count, name);
}

int dataset__add_class(struct dataset *dataset, const char *name)
{
	int known =
		find_name((const char *const *)dataset->class_names, dataset->class_count, name);

	if (known >= 0)
		return known;
	if (dataset->class_count == DATASET_MAX_CLASSES)
		return error_set(E2BIG, "more than %d classes", DATASET_MAX_CLASSES);
	dataset->class_names[dataset->class_count] = strdup(name);
	if (!dataset->class_names[dataset->class_count])
		return error_no_memory();
	return dataset->class_count++;
}

int dataset__add_states(struct dataset *dataset)
{
	if (dataset__add_class(dataset, "compliant") < 0 ||
	    dataset__add_class(dataset, "violating") < 0)
		return error_no_memory();
	dataset->normal_class = 0;
	return 0;
}

size_t dataset__support(const struct dataset *dataset, size_t class_index)
{
	size_t support = 0;

	for (size_t row = 0; row < dataset->rows; row++)
		support += dataset->labels[row] >> class_index & 1;
	return support;
}

struct dataset *dataset__select(const struct dataset *dataset, const size_t *rows, size_t count)
{
	struct dataset *copy = dataset__new(count, (const char *const *)dataset->feature_names,
					    dataset->feature_count);

	if (!copy)
		return NULL;
	for (size_t i = 0; i < dataset->class_count; i++)
		if (dataset__add_class(copy, dataset->class_names[i]) < 0)
			return out_of_memory(copy);
	if (dataset->current) {
		copy->current = calloc(count + 1, sizeof(*copy->current));
		if (!copy->current)
			return out_of_memory(copy);
	}
	copy->normal_class = dataset->normal_class;
	copy->multi_label = dataset->multi_label;
	copy->group_count = dataset->group_count;

	for (size_t i = 0; i < count; i++) {
		copy->labels[i] = dataset->labels[rows[i]];
		copy->groups[i] = dataset->groups[rows[i]];
		if (dataset->current)
			copy->current[i] = dataset->current[rows[i]];
	}
	for (size_t feature = 0; feature < dataset->feature_count; feature++) {
		const float *from = dataset__column(dataset, feature);
		float *to = dataset__column(copy, feature);

		for (size_t i = 0; i < count; i++)
			to[i] = from[rows[i]];
	}
	return copy;
}

label_set dataset__label_ahead(const struct dataset *dataset, size_t row, size_t horizon)
{
	size_t later = row + horizon;

	if (later >= dataset->rows || dataset->groups[later] != dataset->groups[row])
		return 0;
	return dataset->labels[later];
}
