#include "model/gbdt/train/bins.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

/* How much wider a gap must be to end a bin at less than half of its share of the rows. */
#define EARLY_GAP_RATIO 8

struct binning {
	const struct gbdt_data *data;
	const uint32_t *rows;
	size_t count;
	struct input_bins *bins;
};

/* Unsigned keys that order as the floats do. */
static uint32_t sort_key(float value)
{
	uint32_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits ^ (bits >> 31 ? UINT32_MAX : 1U << 31);
}

/* A radix sort: qsort() would take longer than growing the trees. */
static void sort_values(float *values, float *spare, size_t count)
{
	for (unsigned shift = 0; shift < 32; shift += 8) {
		size_t starts[257] = { 0 };
		float *sorted = spare;

		for (size_t i = 0; i < count; i++)
			starts[(sort_key(values[i]) >> shift & 255) + 1]++;
		for (size_t digit = 1; digit < 256; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			sorted[starts[sort_key(values[i]) >> shift & 255]++] = values[i];
		spare = values;
		values = sorted;
	}
}

/*
 * Where the bin that begins at `start` ends: after about `share` values, at the widest gap nearby,
 * because that is where classes tend to part. Equal values stay together.
 */
static size_t bin_end(const float *sorted, size_t count, size_t start, size_t share)
{
	size_t end = start + 1;
	double widest = 0;

	for (size_t i = start + 1; i < count && i <= start + share + share / 2; i++) {
		double gap = (double)sorted[i] - sorted[i - 1];

		if (i < start + share / 2)
			gap /= EARLY_GAP_RATIO;
		if (gap >= widest && gap > 0) {
			widest = gap;
			end = i;
		}
	}
	while (end < count && sorted[end] == sorted[end - 1])
		end++;
	return end;
}

static size_t count_distinct(const float *sorted, size_t count)
{
	size_t distinct = count > 0;

	for (size_t i = 1; i < count; i++)
		distinct += sorted[i] != sorted[i - 1];
	return distinct;
}

static void cut_bins(struct input_bins *bins, const float *sorted, size_t count)
{
	size_t distinct = count_distinct(sorted, count);

	for (size_t start = 0, end; start < count; start = end) {
		size_t free_bins = BIN_MISSING - bins->count;

		end = count;
		if (free_bins > 1)
			end = bin_end(sorted, count, start,
				      distinct <= free_bins ? 1 : (count - start) / free_bins);
		distinct -= count_distinct(sorted + start, end - start);
		bins->lowest[bins->count] = sorted[start];
		bins->highest[bins->count++] = sorted[end - 1];
	}
}

static uint8_t find_bin(const struct input_bins *bins, float value)
{
	size_t low = 0;

	if (isnan(value))
		return BIN_MISSING;
	for (size_t width = bins->count; width > 1; width -= width / 2)
		low += bins->lowest[low + width / 2] <= value ? width / 2 : 0;
	return low;
}

/* `scratch` has room for twice the values. */
static void bin_input(struct input_bins *bins, const float *values, size_t count, float *scratch)
{
	size_t present = 0;

	for (size_t i = 0; i < count; i++)
		if (!isnan(values[i]))
			scratch[present++] =
				isinf(values[i]) ? copysignf(FLT_MAX, values[i]) : values[i];
	sort_values(scratch, scratch + count, present);
	cut_bins(bins, scratch, present);
	bins->has_missing = present < count;
	for (size_t i = 0; i < count; i++)
		bins->codes[i] = find_bin(bins, values[i]);
}

static int bin_task(void *context, size_t input, unsigned worker)
{
	const struct binning *job = context;
	float *values = calloc(3 * job->count, sizeof(float));

	(void)worker;
	if (!values)
		return error_no_memory();
	for (size_t i = 0; i < job->count; i++)
		values[i] = gbdt_data__value(job->data, job->rows[i], input);
	bin_input(&job->bins[input], values, job->count, values + job->count);
	free(values);
	return 0;
}

struct input_bins *input_bins__new(const struct gbdt_data *data, const uint32_t *rows, size_t count,
				   unsigned threads)
{
	struct input_bins *bins = calloc(data->input_count, sizeof(*bins));
	struct binning job = { data, rows, count, bins };

	if (!bins || !(bins->codes = calloc(data->input_count, count))) {
		free(bins);
		error_no_memory();
		return NULL;
	}
	for (size_t i = 1; i < data->input_count; i++)
		bins[i].codes = bins->codes + i * count;
	if (parallel_for(data->input_count, threads, bin_task, &job)) {
		input_bins__free(bins);
		return NULL;
	}
	return bins;
}

void input_bins__free(struct input_bins *bins)
{
	if (bins)
		free(bins->codes);
	free(bins);
}
