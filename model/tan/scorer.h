/*
 * Scores a tree-augmented naive Bayes model with Gaussian metrics, without allocating.
 * Compiled models carry a copy of this text, so it needs only GCC or Clang, and -lm.
 */
#ifndef STALLDX_TAN_SCORER
#define STALLDX_TAN_SCORER

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#define TAN_MAX_METRICS 16
#define TAN_NONE (-1)
#define TAN_LANES 4

typedef float tan_lanes __attribute__((vector_size(TAN_LANES * sizeof(float)), aligned(4)));
typedef int32_t tan_lane_bits __attribute__((vector_size(sizeof(tan_lanes))));

/* A transformed metric, given its parent p and the state, has the mean intercept + slope * p. */
struct tan_gaussian {
	double intercept, slope;
	double precision; /* 1 / variance */
};

struct tan_step {
	int input;	 /* the metric's place in a row of features, or TAN_NONE */
	int parent;	 /* an earlier step, or TAN_NONE */
	float low, high; /* the range seen in training, to which values are held */
	float log_gain;	 /* x becomes sign(x) * log(1 + |x| * log_gain); 0 leaves it alone */
	double offset;	 /* the log of the ratio of the two densities' peaks */
	struct tan_gaussian given[2]; /* compliant, violating */
};

struct tan_scorer {
	int count;
	double prior_log_odds;
	struct tan_step steps[TAN_MAX_METRICS];
};

static inline tan_lanes tan_either(tan_lane_bits choice, tan_lanes yes, tan_lanes no)
{
	return (tan_lanes)((choice & (tan_lane_bits)yes) | (~choice & (tan_lane_bits)no));
}

/*
 * sign(x) * log(1 + |x| * gain) where the gain is positive, to a float's precision. It is faster
 * than logf() on each lane, and gives the same bits with every C library.
 */
static inline tan_lanes tan_transform_lanes(tan_lanes values, tan_lanes gains)
{
	const int32_t root_of_half = 0x3f3504f3, fraction = 0x7fffff;
	tan_lanes whole = 1 + (tan_lanes)((tan_lane_bits)values & INT32_MAX) * gains;
	/* whole = near_one * 2^exponent, and log(near_one) = 2 atanh(s). */
	tan_lane_bits bits = ((tan_lane_bits)whole & INT32_MAX) - root_of_half;
	tan_lanes exponent = __builtin_convertvector(bits >> 23, tan_lanes);
	tan_lanes near_one = (tan_lanes)((bits & fraction) + root_of_half);
	tan_lanes s = (near_one - 1) / (near_one + 1), s2 = s * s;
	tan_lanes series = 2 + s2 * (2.0f / 3) + s2 * s2 * (2.0f / 5 + s2 * (2.0f / 7));
	tan_lane_bits size = (tan_lane_bits)(exponent * 0.69314718f + s * series);

	/* The second comparison keeps a missing value missing. */
	return tan_either((gains > 0) & (whole > 0),
			  (tan_lanes)(size | ((tan_lane_bits)values & INT32_MIN)), values);
}

static inline float tan_held_value(const struct tan_step *step, const float *features)
{
	float value = step->input < 0 ? NAN : features[step->input];

	value = step->low > value ? step->low : value;
	return step->high < value ? step->high : value;
}

/* Transform the values of TAN_LANES steps. Steps past the last are zero, and harmless. */
static inline void tan_read_values(const struct tan_step *steps, const float *features,
				   double *values)
{
	tan_lanes held = { tan_held_value(&steps[0], features), tan_held_value(&steps[1], features),
			   tan_held_value(&steps[2], features),
			   tan_held_value(&steps[3], features) };
	tan_lanes gains = { steps[0].log_gain, steps[1].log_gain, steps[2].log_gain,
			    steps[3].log_gain };
	tan_lanes transformed = tan_transform_lanes(held, gains);

	values[0] = transformed[0];
	values[1] = transformed[1];
	values[2] = transformed[2];
	values[3] = transformed[3];
}

/*
 * Each value's log density in one state, given the earlier ones that are present. The tree is a
 * joint Gaussian, so conditioning on one value at a time marginalises the missing ones exactly.
 */
static inline void tan_marginal_densities(const struct tan_scorer *scorer, int state,
					  const double *values, double *densities)
{
	double mean[TAN_MAX_METRICS], covariance[TAN_MAX_METRICS][TAN_MAX_METRICS];

	for (int i = 0; i < scorer->count; i++) {
		const struct tan_gaussian *own = &scorer->steps[i].given[state];
		int parent = scorer->steps[i].parent;

		mean[i] = own->intercept + (parent < 0 ? 0 : own->slope * mean[parent]);
		for (int j = 0; j < i; j++)
			covariance[i][j] = covariance[j][i] =
				parent < 0 ? 0 : own->slope * covariance[parent][j];
		covariance[i][i] =
			1 / own->precision + (parent < 0 ? 0 : own->slope * covariance[i][parent]);
	}
	for (int i = 0; i < scorer->count; i++) {
		double variance, error = values[i] - mean[i];

		densities[i] = 0;
		if (isnan(values[i]))
			continue;
		variance = fmax(covariance[i][i], 1 / scorer->steps[i].given[state].precision);
		densities[i] = -0.5 * (log(variance) + error * error / variance);
		for (int j = i + 1; j < scorer->count; j++) {
			double gain = covariance[j][i] / variance;

			mean[j] += gain * error;
			for (int k = i + 1; k <= j; k++)
				covariance[j][k] -= gain * covariance[k][i];
		}
	}
}

static inline double tan_score_with_gaps(const struct tan_scorer *scorer, const double *values,
					 float *weights)
{
	double compliant[TAN_MAX_METRICS], violating[TAN_MAX_METRICS];
	double log_odds = scorer->prior_log_odds;

	tan_marginal_densities(scorer, 0, values, compliant);
	tan_marginal_densities(scorer, 1, values, violating);
	for (int i = 0; i < scorer->count; i++) {
		log_odds += violating[i] - compliant[i];
		if (weights)
			weights[i] = (float)(violating[i] - compliant[i]);
	}
	return log_odds;
}

static inline double tan_misfit(const struct tan_gaussian *gaussian, double value, double parent)
{
	double error = value - gaussian->intercept - gaussian->slope * parent;

	return error * error * gaussian->precision;
}

/*
 * The log odds of a violation, for a row in which NaN is missing. `weights`, if not NULL, receives
 * each metric's own term: a metric is attributed if that is positive, and a missing one has 0.
 */
static inline double tan_scorer__score(const struct tan_scorer *scorer, const float *features,
				       float *weights)
{
	double values[TAN_MAX_METRICS], log_odds = scorer->prior_log_odds;

	if (scorer->count <= 0)
		return log_odds;
	for (int i = 0; i < scorer->count; i += TAN_LANES)
		tan_read_values(&scorer->steps[i], features, &values[i]);
	for (int i = 0; i < scorer->count; i++) {
		const struct tan_step *step = &scorer->steps[i];
		double parent = step->parent < 0 ? 0 : values[step->parent];
		double term = step->offset + 0.5 * (tan_misfit(&step->given[0], values[i], parent) -
						    tan_misfit(&step->given[1], values[i], parent));

		log_odds += term;
		if (weights)
			weights[i] = (float)term;
	}
	return isnan(log_odds) ? tan_score_with_gaps(scorer, values, weights) : log_odds;
}

static inline double tan_probability(double log_odds)
{
	return 1 / (1 + exp(-log_odds));
}

#endif
