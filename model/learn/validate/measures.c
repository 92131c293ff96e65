#include "model/learn/validate/measures.h"

#include <stdio.h>
#include <stdlib.h>

/* Combinations of classes past this many share the confusion matrix's last row and column. */
#define CONFUSION_MAX 96

struct tally {
	size_t hits, alarms, support;
};

struct confusion {
	size_t count;
	label_set labels[CONFUSION_MAX];
	size_t cells[CONFUSION_MAX][CONFUSION_MAX];
};

static double share(double part, double whole)
{
	return whole ? part / whole : 0;
}

static label_set or_normal(const struct dataset *dataset, label_set predicted)
{
	return predicted || dataset->normal_class == NO_CLASS ? predicted
							      : LABEL(dataset->normal_class);
}

static struct class_measures measure_class(struct tally tally, size_t rows)
{
	size_t false_alarms = tally.alarms - tally.hits, misses = tally.support - tally.hits;
	struct class_measures measures = {
		.support = tally.support,
		.precision = share(tally.hits, tally.alarms),
		.recall = share(tally.hits, tally.support),
		.f1 = share(2.0 * tally.hits, tally.support + tally.alarms),
		.f2 = share(5.0 * tally.hits, 4 * tally.support + tally.alarms),
		.false_alarm = share(false_alarms, rows - tally.support),
		.accuracy = share(rows - false_alarms - misses, rows),
	};

	measures.balanced_accuracy = (measures.recall + 1 - measures.false_alarm) / 2;
	return measures;
}

static void average_classes(struct measures *measures, const struct dataset *dataset)
{
	size_t occurring = 0;

	for (size_t i = 0; i < dataset->class_count; i++)
		occurring += measures->classes[i].support > 0;
	for (size_t i = 0; i < dataset->class_count; i++) {
		const struct class_measures *class = &measures->classes[i];

		if (!class->support)
			continue;
		measures->macro_f1 += class->f1 / occurring;
		measures->average_accuracy += class->accuracy / occurring;
		measures->average_precision += class->precision / occurring;
		measures->average_recall += class->recall / occurring;
		measures->average_f2 += class->f2 / occurring;
		measures->balanced_accuracy +=
			(dataset->multi_label ? class->balanced_accuracy : class->recall) /
			occurring;
	}
}

void measures__compute(struct measures *measures, const struct dataset *dataset,
		       const label_set *predicted)
{
	struct tally tallies[DATASET_MAX_CLASSES] = { 0 };
	size_t rows = 0, right = 0;

	for (size_t row = 0; row < dataset->rows; row++) {
		label_set truth = dataset->labels[row], guess = or_normal(dataset, predicted[row]);

		if (!truth)
			continue;
		rows++;
		right += truth == guess;
		for (size_t i = 0; i < dataset->class_count; i++) {
			tallies[i].support += truth >> i & 1;
			tallies[i].alarms += guess >> i & 1;
			tallies[i].hits += (truth & guess) >> i & 1;
		}
	}
	*measures = (struct measures){ .accuracy = share(right, rows) };
	for (size_t i = 0; i < dataset->class_count; i++)
		measures->classes[i] = measure_class(tallies[i], rows);
	average_classes(measures, dataset);
}

double balanced_accuracy_of(const struct dataset *dataset, const label_set *predicted)
{
	struct measures measures;

	measures__compute(&measures, dataset, predicted);
	return measures.balanced_accuracy;
}

static size_t confusion__index(struct confusion *confusion, label_set label)
{
	for (size_t i = 0; i < confusion->count; i++)
		if (confusion->labels[i] == label)
			return i;
	if (confusion->count < CONFUSION_MAX)
		confusion->labels[confusion->count++] = label;
	return confusion->count - 1;
}

static json_t *label_name(const struct dataset *dataset, label_set label)
{
	char name[1024] = "(none)";
	size_t used = 0;

	for (size_t i = 0; i < dataset->class_count && used < sizeof(name); i++)
		if (label & LABEL(i))
			used += snprintf(name + used, sizeof(name) - used, "%s%s", used ? "+" : "",
					 dataset->class_names[i]);
	return json_text(name);
}

static json_t *confusion__to_json(const struct confusion *confusion, const struct dataset *dataset)
{
	json_t *labels = json_array(), *matrix = json_array();

	for (size_t i = 0; i < confusion->count; i++) {
		json_t *row = json_array();

		for (size_t j = 0; j < confusion->count; j++)
			json_array_append_new(row, json_integer(confusion->cells[i][j]));
		json_array_append_new(matrix, row);
		json_array_append_new(labels, i == CONFUSION_MAX - 1
						      ? json_string("(other)")
						      : label_name(dataset, confusion->labels[i]));
	}
	return json_pack("{soso}", "labels", labels, "matrix", matrix);
}

/* Rows are the truth. Each class has one, and so has each combination that occurs. */
static json_t *confusion_report(const struct dataset *dataset, const label_set *predicted)
{
	struct confusion *confusion = calloc(1, sizeof(*confusion));
	json_t *report;

	if (!confusion)
		return NULL;
	for (size_t i = 0; i < dataset->class_count; i++)
		confusion__index(confusion, LABEL(i));
	for (size_t row = 0; row < dataset->rows; row++) {
		size_t truth, guess;

		if (!dataset->labels[row])
			continue;
		truth = confusion__index(confusion, dataset->labels[row]);
		guess = confusion__index(confusion, or_normal(dataset, predicted[row]));
		confusion->cells[truth][guess]++;
	}
	report = confusion__to_json(confusion, dataset);
	free(confusion);
	return report;
}

static json_t *class_report(const struct class_measures *class)
{
	return json_pack("{sosososososososI}", "precision", json_measure(class->precision),
			 "recall", json_measure(class->recall), "f1", json_measure(class->f1), "f2",
			 json_measure(class->f2), "balanced_accuracy",
			 json_measure(class->balanced_accuracy), "accuracy",
			 json_measure(class->accuracy), "false_alarm",
			 json_measure(class->false_alarm), "support", (json_int_t) class->support);
}

json_t *measures_report(const struct dataset *dataset, const label_set *predicted)
{
	json_t *labels = json_object();
	struct measures measures;

	measures__compute(&measures, dataset, predicted);
	for (size_t i = 0; i < dataset->class_count; i++) {
		json_t *name = json_text(dataset->class_names[i]);

		json_object_set_new(labels, json_string_value(name),
				    class_report(&measures.classes[i]));
		json_decref(name);
	}
	return json_pack("{sososososososososo}", "accuracy", json_measure(measures.accuracy),
			 "balanced_accuracy", json_measure(measures.balanced_accuracy), "macro_f1",
			 json_measure(measures.macro_f1), "average_accuracy",
			 json_measure(measures.average_accuracy), "average_precision",
			 json_measure(measures.average_precision), "average_recall",
			 json_measure(measures.average_recall), "average_f2",
			 json_measure(measures.average_f2), "labels", labels, "confusion",
			 confusion_report(dataset, predicted));
}
