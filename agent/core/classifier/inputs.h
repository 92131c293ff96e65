/* Binds a model's inputs to features by name, and gathers a row for it from each sample. */
#pragma once

#include "agent/core/findings/verdict.h"
#include "model/learn/rows/window.h"

struct input {
	const char *name;
	int feature; /* -1 if we measure nothing of that name */
	/* For a name such as mean10(x), that feature's last values; otherwise NULL. */
	double *window;
	size_t window_rows;
	enum window_statistic statistic;
};

struct inputs {
	size_t count, seen;
	struct input *each;
	float *row;
};

/* `names` must outlive the inputs. */
int inputs__bind(struct inputs *inputs, const char *const *names, size_t count);
void inputs__release(struct inputs *inputs);

/* An error that names the input, if we do not measure it. */
int inputs__require(const struct inputs *inputs, size_t index);

/* Take the next sample into `row`. */
void inputs__advance(struct inputs *inputs, const float features[FEATURE_COUNT]);

/* Whether `row` has a value for any input; `among`, if not NULL, says which count. */
bool inputs__any_measured(const struct inputs *inputs, const bool *among);

/* A row for one sample by itself, in which windows are missing. */
void inputs__gather(const struct inputs *inputs, const float features[FEATURE_COUNT], float *row);

/* The measured inputs with the largest positive weights or, if `either_sign`, in size. */
size_t inputs__rank(const struct inputs *inputs, const float *row, const float *weights,
		    bool either_sign, struct evidence *evidence, size_t capacity);
