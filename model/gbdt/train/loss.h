/* The weighted log loss of the rows in play, as the trees change their log odds. */
#pragma once

#include "model/gbdt/train/grow.h"

struct loss {
	const struct gbdt_data *data;
	const struct gbdt_options *options;
	uint32_t *rows; /* the data's training rows, then its held-out ones */
	size_t training_count;
	size_t count;
	/* These hold `count` numbers for each head in turn. A weight of 0 leaves a row out. */
	float *weights;
	float *odds;
	float *probabilities;
};

/* Start every head at the log odds of its weighted prior, which go to `bases`. */
int loss__init(struct loss *loss, const struct gbdt_data *data, const struct gbdt_options *options,
	       float *bases);
void loss__release(struct loss *loss);

/* Bring the probabilities up to date with the log odds. */
void loss__update(struct loss *loss);

/* The loss over the held-out rows. */
double loss__held_out(const struct loss *loss, size_t head);

/* Write the derivatives of these training rows, and the units that they are in. */
void loss__derive(const struct loss *loss, size_t head, const uint32_t *rows, size_t count,
		  moments *derivatives, struct split_rules *rules);
