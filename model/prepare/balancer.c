#include <math.h>
#include <stdlib.h>

#include "model/learn/random.h"
#include "model/prepare/prepare.h"
#include "model/prepare/smote.h"
#include "util/error.h"

struct balancer {
	const struct dataset *dataset;
	struct types types; /* smallest first, each one's rows shuffled */
	size_t pivot;	    /* rows per type */
	struct blend *synthetic;
	size_t synthetic_count;
	size_t combinations; /* stops growing once it passes the limit */
};

static int by_size(const void *left, const void *right)
{
	const struct type *a = left, *b = right;

	if (a->count != b->count)
		return a->count < b->count ? -1 : 1;
	return (a->rows > b->rows) - (a->rows < b->rows);
}

static void shuffle(const struct type *type, uint64_t *random)
{
	for (size_t left = type->count; left > 1; left--) {
		size_t chosen = random_below(random, left), row = type->rows[chosen];

		type->rows[chosen] = type->rows[left - 1];
		type->rows[left - 1] = row;
	}
}

static size_t subsets_of(const struct balancer *balancer, const struct type *type)
{
	return type->count > balancer->pivot ? type->count / balancer->pivot : 1;
}

static int plan(struct balancer *balancer, uint64_t random)
{
	struct types *types = &balancer->types;
	int err = types__gather(types, balancer->dataset);

	if (err)
		return err;
	if (!types->count)
		return error_set(EINVAL, "no row has a label, so there is nothing to balance");
	qsort(types->each, types->count, sizeof(*types->each), by_size);
	balancer->pivot = types->each[types->count / 2].count;
	balancer->synthetic = calloc(balancer__rows(balancer), sizeof(*balancer->synthetic));
	if (!balancer->synthetic)
		return error_no_memory();

	balancer->combinations = 1;
	for (struct type *type = types->each; !err && type < types->each + types->count; type++) {
		shuffle(type, &random);
		if (balancer->combinations <= BALANCER_MAX_COMBINATIONS)
			balancer->combinations *= subsets_of(balancer, type);
		if (type->count >= balancer->pivot)
			continue;
		err = smote_plan(balancer->dataset, type, &random,
				 balancer->synthetic + balancer->synthetic_count,
				 balancer->pivot - type->count);
		balancer->synthetic_count += balancer->pivot - type->count;
	}
	return err;
}

struct balancer *balancer__new(const struct dataset *dataset, uint64_t seed)
{
	struct balancer *balancer = calloc(1, sizeof(*balancer));

	if (!balancer) {
		error_no_memory();
		return NULL;
	}
	balancer->dataset = dataset;
	if (!plan(balancer, seed))
		return balancer;
	balancer__free(balancer);
	return NULL;
}

void balancer__free(struct balancer *balancer)
{
	if (!balancer)
		return;
	types__release(&balancer->types);
	free(balancer->synthetic);
	free(balancer);
}

size_t balancer__combinations(const struct balancer *balancer)
{
	return balancer->combinations < BALANCER_MAX_COMBINATIONS ? balancer->combinations
								  : BALANCER_MAX_COMBINATIONS;
}

size_t balancer__rows(const struct balancer *balancer)
{
	return balancer->pivot * balancer->types.count;
}

static int by_row(const void *left, const void *right)
{
	const struct blend *a = left, *b = right;

	if (a->row != b->row)
		return a->row < b->row ? -1 : 1;
	if (a->synthetic != b->synthetic)
		return a->synthetic - b->synthetic;
	if (a->share != b->share)
		return a->share < b->share ? -1 : 1;
	return (a->neighbour > b->neighbour) - (a->neighbour < b->neighbour);
}

/* The rows of one combination, in the dataset's order so that groups stay together. */
static void choose_rows(const struct balancer *balancer, size_t combination, struct blend *blends)
{
	bool exhaustive = balancer->combinations <= BALANCER_MAX_COMBINATIONS;
	size_t count = 0;

	for (size_t i = 0; i < balancer->types.count; i++) {
		const struct type *type = &balancer->types.each[i];
		size_t subsets = subsets_of(balancer, type);
		const size_t *rows = type->rows + combination % subsets * balancer->pivot;

		for (size_t j = 0; j < balancer->pivot && j < type->count; j++)
			blends[count++] = (struct blend){ .row = rows[j] };
		/* With too many to list, all types step together, so that each sees its subsets. */
		if (exhaustive)
			combination /= subsets;
	}
	for (size_t i = 0; i < balancer->synthetic_count; i++)
		blends[count++] = balancer->synthetic[i];
	qsort(blends, count, sizeof(*blends), by_row);
}

static void interpolate(struct dataset *result, const struct dataset *source,
			const struct blend *blends)
{
	for (size_t feature = 0; feature < result->feature_count; feature++) {
		const float *from = dataset__column(source, feature);
		float *to = dataset__column(result, feature);

		for (size_t i = 0; i < result->rows; i++)
			if (blends[i].synthetic && !isnan(from[blends[i].neighbour]))
				to[i] += blends[i].share *
					 ((double)from[blends[i].neighbour] - to[i]);
	}
}

struct dataset *balancer__dataset(const struct balancer *balancer, size_t combination,
				  struct row_origin *origins)
{
	size_t count = balancer__rows(balancer);
	struct blend *blends = calloc(count, sizeof(*blends));
	size_t *rows = calloc(count, sizeof(*rows));
	struct dataset *result = NULL;

	if (blends && rows) {
		choose_rows(balancer, combination, blends);
		for (size_t i = 0; i < count; i++) {
			rows[i] = blends[i].row;
			if (origins)
				origins[i] = (struct row_origin){ rows[i], blends[i].synthetic };
		}
		result = dataset__select(balancer->dataset, rows, count);
	} else {
		error_no_memory();
	}
	if (result)
		interpolate(result, balancer->dataset, blends);
	free(blends);
	free(rows);
	return result;
}
