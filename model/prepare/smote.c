#include "model/prepare/smote.h"

#include <math.h>
#include <stdlib.h>

#include "model/learn/random.h"
#include "util/error.h"

#define NEIGHBOURS 5
/* Neighbours are sought among this many of the type's rows, which keeps the search linear. */
#define MAX_CANDIDATES 2000

struct nearest {
	size_t count;
	size_t index[NEIGHBOURS + 1];
	float distance[NEIGHBOURS + 1];
};

/* Row by row, in standard deviations from the type's mean, so that bytes do not outweigh shares. */
static void standardise(const struct dataset *dataset, const struct type *type, float *points)
{
	for (size_t feature = 0; feature < dataset->feature_count; feature++) {
		const float *values = dataset__column(dataset, feature);
		double count = 0, mean = 0, squares = 0, deviation;

		for (size_t i = 0; i < type->count; i++) {
			double step = values[type->rows[i]] - mean;

			if (!isfinite(step))
				continue;
			mean += step / ++count;
			squares += step * (values[type->rows[i]] - mean);
		}
		deviation = squares > 0 ? sqrt(squares / count) : 1;
		for (size_t i = 0; i < type->count; i++) {
			double score = (values[type->rows[i]] - mean) / deviation;

			points[i * dataset->feature_count + feature] = isfinite(score) ? score : 0;
		}
	}
}

static struct nearest find_nearest(const float *points, size_t width, size_t count, size_t self)
{
	struct nearest nearest = { 0 };

	for (size_t other = 0; other < count && other < MAX_CANDIDATES; other++) {
		size_t place = nearest.count;
		float distance = 0;

		if (other == self)
			continue;
		for (size_t i = 0; i < width; i++) {
			float step = points[self * width + i] - points[other * width + i];

			distance += step * step;
		}
		for (; place && nearest.distance[place - 1] > distance; place--) {
			nearest.distance[place] = nearest.distance[place - 1];
			nearest.index[place] = nearest.index[place - 1];
		}
		nearest.distance[place] = distance;
		nearest.index[place] = other;
		nearest.count += nearest.count < NEIGHBOURS;
	}
	return nearest;
}

int smote_plan(const struct dataset *dataset, const struct type *type, uint64_t *random,
	       struct blend *blends, size_t count)
{
	float *points = calloc(type->count * dataset->feature_count + 1, sizeof(*points));

	if (!points)
		return error_no_memory();
	standardise(dataset, type, points);
	for (size_t self = 0; self < type->count && self < count; self++) {
		struct nearest nearest =
			find_nearest(points, dataset->feature_count, type->count, self);

		for (size_t i = self; i < count; i += type->count) {
			size_t other = self; /* a type of one row can only be repeated */

			if (nearest.count)
				other = nearest.index[random_below(random, nearest.count)];
			blends[i] = (struct blend){ type->rows[self], type->rows[other],
						    random_unit(random), true };
		}
	}
	free(points);
	return 0;
}
