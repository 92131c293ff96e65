/* Where one metric's two densities cross, taking no other metric into account. */
#include "model/tan/tan.h"

struct density {
	double mean, variance;
};

static struct density marginal_of(const struct tan *tan, int index, int state)
{
	const struct tan_metric *metric = &tan->metrics[index];
	double slope = metric->given[state].slope;
	struct density above = { 0 };

	if (metric->parent != TAN_NONE)
		above = marginal_of(tan, metric->parent, state);
	return (struct density){
		.mean = metric->given[state].intercept + slope * above.mean,
		.variance = metric->given[state].variance + slope * slope * above.variance,
	};
}

static double untransform(double value, double log_scale)
{
	return log_scale ? copysign(expm1(fabs(value)) * log_scale, value) : value;
}

/* The roots of a x^2 + b x + c in order; one that does not exist is infinite or NaN. */
static void solve(double a, double b, double c, double roots[2])
{
	double q = -0.5 * (b + copysign(sqrt(b * b - 4 * a * c), b));

	roots[0] = fmin(q / a, c / q);
	roots[1] = fmax(q / a, c / q);
}

size_t tan__violating_ranges(const struct tan *tan, size_t index,
			     struct tan_range ranges[TAN_MAX_RANGES])
{
	const struct tan_metric *metric = &tan->metrics[index];
	struct density good = marginal_of(tan, index, TAN_COMPLIANT);
	struct density bad = marginal_of(tan, index, TAN_VIOLATING);
	float gain = metric->log_scale ? 1 / metric->log_scale : 0;
	double from = tan_transform(metric->low, gain) - good.mean;
	double end = tan_transform(metric->high, gain) - good.mean;
	/* Twice the log likelihood ratio, at a distance x from the compliant mean. */
	double gap = bad.mean - good.mean;
	double a = 1 / good.variance - 1 / bad.variance, b = 2 * gap / bad.variance;
	double c = log(good.variance / bad.variance) - gap * gap / bad.variance;
	double cuts[3] = { [2] = end }, low = -INFINITY;
	size_t count = 0;

	solve(a, b, c, cuts);
	for (int i = 0; i < 3; i++) {
		double middle = (from + cuts[i]) / 2, high = INFINITY;

		if (i < 2 && !(cuts[i] > from && cuts[i] < end))
			continue;
		if (i < 2)
			high = untransform(cuts[i] + good.mean, metric->log_scale);
		if ((a * middle + b) * middle + c > 0 && count < TAN_MAX_RANGES)
			ranges[count++] = (struct tan_range){ low, high };
		from = cuts[i];
		low = high;
	}
	return count;
}
