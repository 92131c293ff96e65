/* How well predictions match the labels. */
#pragma once

#include "model/learn/dataset.h"
#include "util/json.h"

struct class_measures {
	size_t support;
	double precision, recall, f1, f2;
	double false_alarm;	  /* the share of the other rows that were given this class */
	double accuracy;	  /* this class against the rest */
	double balanced_accuracy; /* the mean of recall and 1 - false_alarm */
};

struct measures {
	double accuracy; /* rows whose whole label is right */
	/* The mean recall; in a multi-label dataset, the mean of the classes' balanced accuracy. */
	double balanced_accuracy;
	/* Means over the classes that occur. */
	double macro_f1, average_accuracy, average_precision, average_recall, average_f2;
	struct class_measures classes[DATASET_MAX_CLASSES];
};

/* An empty prediction stands for the normal class. Rows without a label do not count. */
void measures__compute(struct measures *measures, const struct dataset *dataset,
		       const label_set *predicted);

double balanced_accuracy_of(const struct dataset *dataset, const label_set *predicted);

/* The measures, with `labels` and `confusion`, as `model eval` prints them. */
json_t *measures_report(const struct dataset *dataset, const label_set *predicted);
