/* A model file: boosted trees, a TAN or both, as versioned JSON, gzipped or not. */
#pragma once

#include <jansson.h>

#define MODEL_FORMAT_VERSION 1

struct model {
	struct gbdt *gbdt; /* either may be NULL */
	struct tan *tan;
	json_t *training; /* optional object: the label, window and settings that it was made with
			   */

	/* Set by model__load() and model__lower(), for the kinds that are present. */
	struct gbdt_scorer *gbdt_scorer;
	struct tan_scorer *tan_scorer;
	const char **tan_inputs; /* what the TAN's scorer reads: metric i is place i of its row */
};

/* Overwrites `model`, and leaves it empty on failure. */
int model__load(struct model *model, const char *path);

/* Make the scorers of a model that was filled in by hand. */
int model__lower(struct model *model);

/* Replace `path` atomically; a name that ends in .gz is gzipped. */
int model__save(const struct model *model, const char *path);

/* Free every member. */
void model__release(struct model *model);
