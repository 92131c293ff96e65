#include <criterion/criterion.h>
#include <string.h>

#include "model/learn/validate/measures.h"

enum {
	NORMAL = 1,
	CPU = 2,
	DISK = 4
};

static struct dataset *labelled(const label_set *labels, size_t rows)
{
	struct dataset *dataset = dataset__new(rows, NULL, 0);

	dataset->normal_class = dataset__add_class(dataset, "normal");
	dataset__add_class(dataset, "cpu");
	dataset__add_class(dataset, "disk");
	memcpy(dataset->labels, labels, rows * sizeof(*labels));
	return dataset;
}

Test(measures, match_a_case_worked_on_paper)
{
	struct dataset *dataset =
		labelled((label_set[]){ NORMAL, NORMAL, NORMAL, NORMAL, CPU, CPU, DISK, 0 }, 8);
	label_set predicted[] = { NORMAL, 0, NORMAL, CPU, CPU, CPU, NORMAL, DISK };
	struct measures measures;

	measures__compute(&measures, dataset, predicted);
	cr_assert_float_eq(measures.accuracy, 5.0 / 7, 1e-12);
	cr_assert_float_eq(measures.balanced_accuracy, (0.75 + 1 + 0) / 3, 1e-12);
	cr_assert_float_eq(measures.macro_f1, (0.75 + 0.8 + 0) / 3, 1e-12);
	cr_assert_float_eq(measures.average_accuracy, (5.0 + 6 + 6) / 21, 1e-12);
	cr_assert_float_eq(measures.classes[1].precision, 2.0 / 3, 1e-12);
	cr_assert_float_eq(measures.classes[1].f2, 10.0 / 11, 1e-12);
	cr_assert_float_eq(measures.classes[1].balanced_accuracy, 0.9, 1e-12);
	dataset__free(dataset);
}

Test(measures, count_each_of_several_labels)
{
	struct dataset *dataset = labelled((label_set[]){ NORMAL, CPU | DISK, CPU | DISK, CPU }, 4);
	label_set predicted[] = { NORMAL, CPU | DISK, CPU, CPU };
	json_t *report,
		*expected = json_loads("{\"labels\": [\"normal\", \"cpu\", \"disk\", \"cpu+disk\"],"
				       "\"matrix\": [[1,0,0,0], [0,1,0,0], [0,0,0,0], [0,1,0,1]]}",
				       0, NULL);

	dataset->multi_label = true;
	report = measures_report(dataset, predicted);
	cr_assert_float_eq(balanced_accuracy_of(dataset, predicted), (1 + 1 + 0.75) / 3, 1e-12);
	cr_assert(json_equal(json_object_get(report, "confusion"), expected));
	json_decref(report);
	json_decref(expected);
	dataset__free(dataset);
}
