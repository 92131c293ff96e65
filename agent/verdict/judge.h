/* Turns a stream of samples into verdicts. It needs no BPF: live and replayed samples are alike. */
#pragma once

#include "agent/verdict/verdict.h"

struct judge;

/* With the built-in models, or with those of a model file in their place. */
struct judge *judge__open(const char *model_path);
void judge__close(struct judge *judge);

/* Forget earlier samples, as at the start of another recording. */
void judge__reset(struct judge *judge);

/* Fill in the sample's trailing features and judge it. Allocates nothing. */
void judge__assess(struct judge *judge, struct sample *sample, struct verdict *verdict);

/*
 * Why a fault does or does not hold for a full feature vector: each input's contribution, largest
 * in size first. Returns how many were written. Safe beside judge__assess() on another thread.
 */
size_t judge__explain(const struct judge *judge, const float features[FEATURE_COUNT],
		      enum fault fault, struct evidence *evidence, size_t capacity);
