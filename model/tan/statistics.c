#include "model/tan/statistics.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_VARIANCE_FLOOR 1e-3
/* The log bends at this share of a metric's typical size, so its units do not matter. */
#define LOG_SCALE_SHARE 0.1
/* Keeps |x| / log_scale within a float. */
#define MIN_LOG_SCALE 1e-30

/* Sums over the rows in which both of two metrics are present. */
struct sums {
	double n, x, y, xx, yy, xy;
};

static struct sums sum_run(const float *xs, const float *ys, struct tan_run run)
{
	struct sums sums = { 0 };

	for (size_t i = run.start; i < run.start + run.count; i++) {
		double x = xs[i], y = ys[i], xy = x * y;

		if (isnan(xy))
			continue;
		sums.n++;
		sums.x += x;
		sums.y += y;
		sums.xx += x * x;
		sums.yy += y * y;
		sums.xy += xy;
	}
	return sums;
}

static struct sums combine(struct sums a, double sign, struct sums b)
{
	return (struct sums){ a.n + sign * b.n,	  a.x + sign * b.x,   a.y + sign * b.y,
			      a.xx + sign * b.xx, a.yy + sign * b.yy, a.xy + sign * b.xy };
}

/* For each fold, the sums over all the others; then the sums over everything. */
static void sum_without_each_fold(const float *xs, const float *ys, const struct tan_layout *layout,
				  struct sums without[][TAN_STATES])
{
	for (int state = 0; state < TAN_STATES; state++) {
		struct sums total = { 0 };

		for (unsigned int fold = 0; fold < layout->folds; fold++) {
			without[fold][state] = sum_run(xs, ys, layout->runs[fold][state]);
			total = combine(total, 1, without[fold][state]);
		}
		for (unsigned int fold = 0; fold < layout->folds; fold++)
			without[fold][state] = combine(total, -1, without[fold][state]);
		without[layout->folds][state] = total;
	}
}

static double variance_of(double n, double sum, double squares)
{
	return fmax(squares / n - sum / n * (sum / n), 0);
}

/*
 * Copy the values and note their range. Returns roughly the geometric mean of the sizes that are
 * not zero: a float's bits grow as its logarithm does.
 */
static float gather(struct tan_column *column, const struct tan_layout *layout, const float *raw)
{
	float low = INFINITY, high = -INFINITY, typical;
	uint64_t bit_sum = 0, nonzero = 0;
	uint32_t bits;

	for (size_t place = 0; place < layout->length; place++) {
		size_t row = layout->rows[place];
		float value = row == TAN_PADDING ? NAN : raw[row], size = fabsf(value);

		column->values[place] = isfinite(value) ? value : NAN;
		if (!isfinite(value)) {
			column->has_gaps |= row != TAN_PADDING;
			continue;
		}
		low = value < low ? value : low;
		high = value > high ? value : high;
		memcpy(&bits, &size, sizeof(bits));
		bit_sum += bits;
		nonzero += bits != 0;
	}
	column->low = low <= high ? low : 0;
	column->high = low <= high ? high : 0;
	bits = nonzero ? bit_sum / nonzero : 0;
	memcpy(&typical, &bits, sizeof(typical));
	return nonzero ? typical : 1;
}

/* Unit variance lets selection score in single precision, and gives the floor its meaning. */
static void standardise(struct tan_column *column, const struct tan_layout *layout)
{
	float gain = column->log_scale ? 1 / column->log_scale : 0;
	double origin = tan_transform(column->low, gain), n = 0, sum = 0, squares = 0, inverse;

	for (size_t place = 0; gain && place < layout->length; place += TAN_LANES) {
		tan_lanes *values = (tan_lanes *)&column->values[place];

		*values = tan_transform_lanes(*values, (tan_lanes){ 0 } + gain);
	}
	for (size_t place = 0; place < layout->length; place++) {
		double value = column->values[place];

		if (isnan(value))
			continue;
		n++;
		sum += value - origin;
		squares += (value - origin) * (value - origin);
	}
	column->centre = n ? origin + sum / n : 0;
	column->spread = n ? sqrt(variance_of(n, sum, squares)) : 0;
	if (!column->spread)
		column->spread = 1;
	inverse = 1 / column->spread;
	for (size_t place = 0; place < layout->length; place++)
		column->values[place] = (column->values[place] - column->centre) * inverse;
}

/* A metric that was hardly seen in one state cannot tell them apart. */
static bool is_seen_in_both(const struct sums sums[TAN_STATES])
{
	return sums[TAN_COMPLIANT].n >= 2 && sums[TAN_VIOLATING].n >= 2;
}

static void fit_marginals(struct tan_column *column, const struct tan_layout *layout)
{
	struct sums without[FOLDS_MAX + 1][TAN_STATES];

	sum_without_each_fold(column->values, column->values, layout, without);
	for (unsigned int fold = 0; fold <= layout->folds; fold++) {
		for (int state = 0; state < TAN_STATES; state++) {
			const struct sums *sums = &without[fold][state];
			struct tan_marginal fitted = { 0, 1 };

			if (is_seen_in_both(without[fold])) {
				fitted.mean = sums->x / sums->n;
				fitted.variance =
					variance_of(sums->n, sums->x, sums->xx) + column->floor;
			}
			column->without[fold][state] = fitted;
		}
	}
}

void tan_column__fill(struct tan_column *column, const struct tan_layout *layout, const float *raw,
		      bool logarithmic, const struct tan_opts *opts)
{
	double typical = gather(column, layout, raw), least;

	if (logarithmic) {
		least = MIN_LOG_SCALE * fmaxf(1, fmaxf(-column->low, column->high));
		column->log_scale =
			fmax(opts->log_scale ? opts->log_scale : LOG_SCALE_SHARE * typical, least);
	}
	standardise(column, layout);
	least = opts->min_deviation / column->spread;
	column->floor = (opts->variance_floor ? opts->variance_floor : DEFAULT_VARIANCE_FLOOR) +
			least * least;
	fit_marginals(column, layout);
}

/* The floors count as independent noise, so even a copy of a metric correlates below 1. */
static double correlate(const struct sums *sums, double x_floor, double y_floor)
{
	const double limit = 1 - 1e-12;
	double covariance = sums->xy / sums->n - sums->x / sums->n * (sums->y / sums->n);
	double r = covariance / sqrt((variance_of(sums->n, sums->x, sums->xx) + x_floor) *
				     (variance_of(sums->n, sums->y, sums->yy) + y_floor));

	return r > limit ? limit : r < -limit ? -limit : r;
}

void tan_column__link(const struct tan_column *a, const struct tan_column *b,
		      const struct tan_layout *layout, struct tan_link *links)
{
	struct sums without[FOLDS_MAX + 1][TAN_STATES];

	sum_without_each_fold(a->values, b->values, layout, without);
	for (unsigned int fold = 0; fold <= layout->folds; fold++) {
		const struct sums *sums = without[fold];
		struct tan_link link = { 0 };

		for (int state = 0; is_seen_in_both(sums) && state < TAN_STATES; state++) {
			double r = correlate(&sums[state], a->floor, b->floor);
			double share = sums[state].n / (sums[0].n + sums[1].n);

			link.correlation[state] = r;
			link.information -= share * 0.5 * log(1 - r * r);
		}
		links[fold] = link;
	}
}
