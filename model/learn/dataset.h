/* What the learners train on: plain arrays, with each group's rows together, oldest first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DATASET_MAX_CLASSES 64
#define NO_CLASS (-1)

/* One bit per class. A row without a fault has the normal class's bit; 0 is "not known". */
typedef uint64_t label_set;
#define LABEL(class_index) ((label_set)1 << (class_index))

/* The two classes of a service level. */
#define LABEL_COMPLIANT LABEL(0)
#define LABEL_VIOLATING LABEL(1)

struct dataset {
	size_t rows;
	size_t feature_count;
	char **feature_names;
	float *values; /* feature by feature: see dataset__column(); NaN where missing */

	size_t class_count;
	char *class_names[DATASET_MAX_CLASSES];
	int normal_class; /* the class that means "no fault", or NO_CLASS */
	bool multi_label; /* some row has several classes */
	label_set *labels;
	label_set *current; /* in a forecast, each row's own state, else NULL */

	uint32_t *groups;   /* each row's group, below group_count; all 0 if there are none */
	size_t group_count; /* 1 if there are none */
};

/* Every value missing, every label unknown, one group, no classes. The names are copied. */
struct dataset *dataset__new(size_t rows, const char *const *feature_names, size_t feature_count);
void dataset__free(struct dataset *dataset);

static inline float *dataset__column(const struct dataset *dataset, size_t feature)
{
	return dataset->values + feature * dataset->rows;
}

/* Copy one row's values into `features`, which holds feature_count. */
void dataset__row(const struct dataset *dataset, size_t row, float *features);

/* The index of this name, or else of one that differs only in letter case, or -1. */
int find_name(const char *const *names, size_t count, const char *name);

/* The same among the features. */
int dataset__find(const struct dataset *dataset, const char *name);

/* The index of the class with this name, in any letter case, which is added if it is new. */
int dataset__add_class(struct dataset *dataset, const char *name);

/* Give a dataset without classes the two behind LABEL_COMPLIANT and LABEL_VIOLATING. */
int dataset__add_states(struct dataset *dataset);

/* How many rows have this class. */
size_t dataset__support(const struct dataset *dataset, size_t class_index);

/* A copy that holds these rows, which may repeat, and every class. */
struct dataset *dataset__select(const struct dataset *dataset, const size_t *rows, size_t count);

/* The label of the row `horizon` places later in the same group; 0 if there is none. */
label_set dataset__label_ahead(const struct dataset *dataset, size_t row, size_t horizon);
