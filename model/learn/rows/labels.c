#include "model/learn/rows/labels.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "model/learn/rows/row_order.h"
#include "util/array.h"
#include "util/error.h"

#define SPACES " \t"

/* Names for "no fault", the likeliest first. */
static const char *const normal_names[] = { "normal", "compliant", "healthy", "ok", "good",
					    "none",   "no",	   "false",   "0" };

static int parse_label(struct dataset *dataset, const char *text, label_set *label)
{
	for (*label = 0; text && *(text += strspn(text, "+" SPACES)); text += strcspn(text, "+")) {
		size_t length = strcspn(text, "+");
		char *name;
		int class;

		while (strchr(SPACES, text[length - 1]))
			length--;
		name = strndup(text, length);
		class = name ? dataset__add_class(dataset, name) : error_no_memory();
		free(name);
		if (class < 0)
			return class;
		*label |= LABEL(class);
	}
	return 0;
}

static int find_normal(const struct dataset *dataset)
{
	for (size_t i = 0; i < ARRAY_SIZE(normal_names); i++) {
		int class = find_name((const char *const *)dataset->class_names,
				      dataset->class_count, normal_names[i]);

		if (class >= 0)
			return class;
	}
	return NO_CLASS;
}

/* The order then depends on the classes alone, not on which row came first. */
static void sort_classes(struct dataset *dataset, label_set *labels, size_t rows)
{
	size_t places[DATASET_MAX_CLASSES] = { 0 };
	int normal = find_normal(dataset), count = dataset->class_count;
	char *names[DATASET_MAX_CLASSES];

	memcpy(names, dataset->class_names, sizeof(names));
	for (int i = 0; i < count; i++) {
		for (int j = 0; i != normal && j < count; j++)
			places[i] += j == normal || strcasecmp(names[j], names[i]) < 0;
		dataset->class_names[places[i]] = names[i];
	}
	dataset->normal_class = normal == NO_CLASS ? NO_CLASS : 0;

	for (size_t row = 0; row < rows; row++) {
		label_set label = 0;

		for (int i = 0; i < count; i++)
			label |= (labels[row] >> i & 1) << places[i];
		/* A row that has a fault is not also normal. */
		if (normal != NO_CLASS && label != LABEL(0))
			label &= ~LABEL(0);
		dataset->multi_label |= __builtin_popcountll(label) > 1;
		labels[row] = label;
	}
}

int labels_from_column(struct dataset *dataset, const struct table *table,
		       const struct column *column, label_set *labels)
{
	for (size_t row = 0; row < table->rows; row++) {
		char buffer[CELL_TEXT_MAX];
		int err = parse_label(dataset, cell_as_text(column, row, buffer), &labels[row]);

		if (err == -E2BIG && column->numbers)
			return error_set(
				E2BIG,
				"%s: column '%s' has %s; for a measurement, use slo '%s > p80'",
				table->source, column->name, error_message(), column->name);
		if (err)
			return error_set(-err, "%s: column '%s': %s", table->source, column->name,
					 error_message());
	}
	sort_classes(dataset, labels, table->rows);
	return 0;
}

int labels_from_predicate(struct dataset *dataset, const struct table *table, struct predicate *slo,
			  label_set *labels)
{
	enum truth *truths = predicate__apply(slo, table);

	if (!truths)
		return error_known_negative(-errno);
	for (size_t row = 0; row < table->rows; row++)
		labels[row] = truths[row] == TRUTH_UNKNOWN ? 0 : LABEL(truths[row] == TRUTH_YES);
	free(truths);
	return dataset__add_states(dataset);
}

static label_set state_of(label_set label, size_t normal)
{
	return label ? LABEL(label != LABEL(normal)) : 0;
}

int dataset__reduce_to_states(struct dataset *dataset)
{
	bool two_classes = dataset->class_count == 2 && !dataset->multi_label;
	int normal = dataset->normal_class;
	char *names[2];

	if (normal == NO_CLASS && !two_classes)
		return error_set(
			EINVAL,
			"a TAN tells two states apart, but there are %zu classes and none is "
			"called 'normal'; use kind gbdt, or an slo",
			dataset->class_count);
	if (normal == NO_CLASS)
		normal = dataset__support(dataset, 1) > dataset__support(dataset, 0);
	names[0] = strdup(dataset->class_names[normal]);
	names[1] = strdup(two_classes ? dataset->class_names[!normal] : "fault");
	while (dataset->class_count)
		free(dataset->class_names[--dataset->class_count]);
	memcpy(dataset->class_names, names, sizeof(names));
	dataset->class_count = 2;
	dataset->normal_class = 0;
	dataset->multi_label = false;

	for (size_t row = 0; row < dataset->rows; row++) {
		dataset->labels[row] = state_of(dataset->labels[row], normal);
		if (dataset->current)
			dataset->current[row] = state_of(dataset->current[row], normal);
	}
	return names[0] && names[1] ? 0 : error_no_memory();
}
