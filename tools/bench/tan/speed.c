/* Times induction and scoring on synthetic rows that make selection run to its last step. */
#include <stdlib.h>
#include <sys/resource.h>

#include "model/learn/random.h"
#include "model/tan/tan.h"
#include "util/array.h"
#include "util/duration.h"
#include "util/error.h"

#define METRICS 124
#define ROWS 2400
#define INFORMATIVE 8
#define REPEATS 9
#define SCORED_ROWS 1024
#define SCORING_PASSES 500

struct spread {
	double median, least, most;
};

static struct spread spread_of(double *samples)
{
	array_sort(samples, REPEATS);
	return (struct spread){ samples[REPEATS / 2], samples[0], samples[REPEATS - 1] };
}

static void *or_exit(void *result)
{
	if (!result) {
		fprintf(stderr, "Error: %s\n", error_message());
		exit(1);
	}
	return result;
}

/* Skewed metrics that share a load, of which the first few also move with the state. */
static struct dataset *make_dataset(size_t rows)
{
	char texts[METRICS][8];
	const char *names[METRICS];
	struct dataset *dataset;
	uint64_t seed = 1;

	for (int i = 0; i < METRICS; i++) {
		snprintf(texts[i], sizeof(texts[i]), "m%d", i);
		names[i] = texts[i];
	}
	dataset = or_exit(dataset__new(rows, names, METRICS));
	or_exit(dataset__add_states(dataset) ? NULL : dataset);
	for (size_t row = 0; row < rows; row++) {
		bool violating = random_unit(&seed) < 0.3;
		double load = 0.3 * random_normal(&seed);

		dataset->labels[row] = LABEL(violating);
		for (int i = 0; i < METRICS; i++)
			dataset__column(dataset, i)[row] =
				exp(load + random_normal(&seed) + (violating && i < INFORMATIVE));
	}
	return dataset;
}

static struct spread time_induction(size_t rows, unsigned int threads)
{
	struct dataset *dataset = make_dataset(rows);
	double samples[REPEATS];
	struct spread seconds;
	size_t selected = 0;

	for (int i = 0; i < REPEATS; i++) {
		double start = clock_seconds(CLOCK_MONOTONIC);
		struct tan *tan =
			or_exit(tan__train(dataset, &(struct tan_opts){ .threads = threads }));

		samples[i] = clock_seconds(CLOCK_MONOTONIC) - start;
		selected = tan->metric_count;
		tan__free(tan);
	}
	dataset__free(dataset);
	seconds = spread_of(samples);
	printf("induction  %d metrics  %5zu rows  threads %u  selected %zu  %.3f s (%.3f to "
	       "%.3f)\n",
	       METRICS, rows, parallel_threads(threads), selected, seconds.median, seconds.least,
	       seconds.most);
	return seconds;
}

static double nanoseconds_per_row(const struct tan_scorer *scorer, float rows[][METRICS])
{
	/* Called through a pointer, so that the compiler can neither drop nor merge the calls. */
	double (*volatile score)(const struct tan_scorer *, const float *, float *) =
		tan_scorer__score;
	double start = clock_seconds(CLOCK_MONOTONIC);
	float weights[TAN_MAX_METRICS];

	for (int pass = 0; pass < SCORING_PASSES; pass++)
		for (int row = 0; row < SCORED_ROWS; row++)
			score(scorer, rows[row], weights);
	return (clock_seconds(CLOCK_MONOTONIC) - start) * 1e9 / SCORING_PASSES / SCORED_ROWS;
}

static void time_scoring(const char *name, enum tan_transform transform, bool with_gap)
{
	static float rows[SCORED_ROWS][METRICS];
	struct dataset *dataset = make_dataset(ROWS);
	const char *const *names = (const char *const *)dataset->feature_names;
	struct tan_opts opts = { .forced = names,
				 .forced_count = INFORMATIVE,
				 .transform = transform };
	struct tan *tan = or_exit(tan__train(dataset, &opts));
	struct tan_scorer scorer;
	double samples[REPEATS];
	struct spread time;

	tan__lower(tan, names, METRICS, &scorer);
	for (int row = 0; row < SCORED_ROWS; row++) {
		dataset__row(dataset, row, rows[row]);
		if (with_gap)
			rows[row][row % INFORMATIVE] = NAN;
	}
	for (int i = 0; i < REPEATS; i++)
		samples[i] = nanoseconds_per_row(&scorer, rows);
	time = spread_of(samples);
	printf("scoring    %d metrics  %-24s  %.1f ns (%.1f to %.1f)\n", scorer.count, name,
	       time.median, time.least, time.most);
	tan__free(tan);
	dataset__free(dataset);
}

static double peak_megabytes(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss / 1024.0;
}

int main(void)
{
	struct spread usual, tenfold;
	double usual_memory;

	printf("medians of %d, with the range\n", REPEATS);
	usual = time_induction(ROWS, 1);
	usual_memory = peak_megabytes();
	tenfold = time_induction(10 * ROWS, 1);
	printf("ten times the rows: %.1f times the time, %.1f times the peak memory (%.0f MB)\n",
	       tenfold.median / usual.median, peak_megabytes() / usual_memory, peak_megabytes());
	time_induction(ROWS, 0);
	time_scoring("raw values", TAN_TRANSFORM_NONE, false);
	time_scoring("on logs", TAN_TRANSFORM_LOG, false);
	time_scoring("on logs, one missing", TAN_TRANSFORM_LOG, true);
	return 0;
}
