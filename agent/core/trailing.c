#include <math.h>
#include <string.h>

#include "agent/core/features.h"

void trailing__extend(struct trailing *trailing, float features[FEATURE_COUNT])
{
	size_t rows;

	memcpy(trailing->rows[trailing->seen++ % TRAILING_SAMPLES], features,
	       sizeof(trailing->rows[0]));
	rows = trailing->seen < TRAILING_SAMPLES ? trailing->seen : TRAILING_SAMPLES;

	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++) {
		double sum = 0, squares = 0, count = 0, latest = features[feature];

		/* Offsets from the latest value keep the variance of large, steady values exact. */
		for (size_t age = 1; age <= rows; age++) {
			size_t row = (trailing->seen - age) % TRAILING_SAMPLES;
			double offset = trailing->rows[row][feature] - latest;

			if (isnan(offset))
				continue;
			sum += offset;
			squares += offset * offset;
			count++;
		}
		features[FEATURE_MEAN(feature)] = count ? latest + sum / count : NAN;
		features[FEATURE_VARIANCE(feature)] =
			count ? (squares - sum * sum / count) / count : NAN;
	}
}
