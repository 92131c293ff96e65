#include "agent/core/classifier/inputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"

/* Beside the strongest evidence, a weight this much smaller is noise. */
#define SLIGHT 0.03F

static int bind(struct input *input, const char *name)
{
	struct window_feature window;

	*input = (struct input){ .name = name, .feature = feature_find(name) };
	if (input->feature >= 0 || !window_feature__parse(&window, name))
		return 0;
	input->feature = feature_find(window.column);
	input->statistic = window.statistic;
	input->window_rows = window.rows;
	input->window = calloc(window.rows, sizeof(*input->window));
	return input->window ? 0 : error_no_memory();
}

int inputs__bind(struct inputs *inputs, const char *const *names, size_t count)
{
	int err = 0;

	inputs->each = calloc(count + 1, sizeof(*inputs->each));
	inputs->row = calloc(count + 1, sizeof(*inputs->row));
	if (!inputs->each || !inputs->row)
		return error_no_memory();
	for (; !err && inputs->count < count; inputs->count++)
		err = bind(&inputs->each[inputs->count], names[inputs->count]);
	return err;
}

void inputs__release(struct inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		free(inputs->each[i].window);
	free(inputs->each);
	free(inputs->row);
}

int inputs__require(const struct inputs *inputs, size_t index)
{
	if (inputs->each[index].feature >= 0)
		return 0;
	return error_set(
		EINVAL,
		"the model reads '%s', which is not a feature that stalldx measures; train "
		"it on a recording, with 'ignore' for other columns",
		inputs->each[index].name);
}

void inputs__gather(const struct inputs *inputs, const float features[FEATURE_COUNT], float *row)
{
	for (size_t i = 0; i < inputs->count; i++) {
		const struct input *input = &inputs->each[i];

		row[i] = input->feature < 0 || input->window ? NAN : features[input->feature];
	}
}

void inputs__advance(struct inputs *inputs, const float features[FEATURE_COUNT])
{
	size_t position = inputs->seen++;

	inputs__gather(inputs, features, inputs->row);
	for (size_t i = 0; i < inputs->count; i++) {
		struct input *input = &inputs->each[i];
		size_t rows = input->window_rows;

		if (!input->window || input->feature < 0)
			continue;
		input->window[position % rows] = features[input->feature];
		inputs->row[i] = window_summarise(input->statistic, input->window,
						  inputs->seen < rows ? inputs->seen : rows);
	}
}

bool inputs__any_measured(const struct inputs *inputs, const bool *among)
{
	for (size_t i = 0; i < inputs->count; i++)
		if ((!among || among[i]) && !isnan(inputs->row[i]))
			return true;
	return false;
}

size_t inputs__rank(const struct inputs *inputs, const float *row, const float *weights,
		    bool either_sign, struct evidence *evidence, size_t capacity)
{
	size_t count = 0;

	for (size_t i = 0; i < inputs->count; i++) {
		float size = either_sign ? fabsf(weights[i]) : weights[i];
		size_t rank = count;

		if (isnan(row[i]) || !(size > 0))
			continue;
		while (rank && fabsf(evidence[rank - 1].weight) < size)
			rank--;
		if (rank == capacity)
			continue;
		count += count < capacity;
		memmove(&evidence[rank + 1], &evidence[rank],
			(count - rank - 1) * sizeof(*evidence));
		text_copy(evidence[rank].feature, sizeof(evidence[rank].feature),
			  inputs->each[i].name);
		text_copy(evidence[rank].unit, sizeof(evidence[rank].unit),
			  feature_infos[inputs->each[i].feature].unit);
		evidence[rank].value = row[i];
		evidence[rank].weight = weights[i];
	}
	while (!either_sign && count && evidence[count - 1].weight < SLIGHT * evidence[0].weight)
		count--;
	return count;
}
