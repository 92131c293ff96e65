#include "model/learn/validate/folds.h"

#include <stdlib.h>

#include "model/learn/random.h"
#include "util/error.h"

#define DEFAULT_FOLDS 5
#define INTERLEAVED_BLOCKS_PER_FOLD 4
/* A label with more than this share of its rows in one block could hardly be learned without it. */
#define CONFINED_SHARE 0.75

struct group {
	size_t first_row, rows;
	label_set classes;
	uint8_t fold;
};

struct keyed_row {
	label_set label;
	uint64_t key;
	size_t row;
};

const char *fold_method__name(enum fold_method method)
{
	static const char *const names[] = { "default", "groups", "blocks", "interleaved",
					     "random" };

	return names[method];
}

static int largest_first(const void *left, const void *right)
{
	const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;

	if (a->rows != b->rows)
		return a->rows < b->rows ? 1 : -1;
	return (a->first_row > b->first_row) - (a->first_row < b->first_row);
}

/* Each group goes to the fold that lacks most of its classes, and among those to the emptiest. */
static void place_groups(struct group **groups, size_t count, unsigned int fold_count)
{
	struct group folds[FOLDS_MAX] = { 0 };

	qsort(groups, count, sizeof(*groups), largest_first);
	for (size_t i = 0; i < count; i++) {
		struct group *group = groups[i];
		int most_new = -1;

		for (unsigned int fold = 0; fold < fold_count; fold++) {
			int new = __builtin_popcountll(group->classes & ~folds[fold].classes);

			if (new > most_new ||
			    (new == most_new &&folds[fold].rows < folds[group->fold].rows)) {
				most_new = new;
				group->fold = fold;
			}
		}
		folds[group->fold].rows += group->rows;
		folds[group->fold].classes |= group->classes;
	}
}

static int deal_groups(struct folds *folds, const struct dataset *dataset)
{
	struct group *groups = calloc(dataset->group_count, sizeof(*groups));
	struct group **present = calloc(dataset->group_count, sizeof(*present));
	size_t count = 0;
	int err = groups && present ? 0 : error_no_memory();

	for (size_t row = 0; !err && row < dataset->rows; row++) {
		struct group *group = &groups[dataset->groups[row]];

		if (!group->rows++) {
			group->first_row = row;
			present[count++] = group;
		}
		group->classes |= dataset->labels[row];
	}
	if (!err) {
		if (count < folds->count)
			folds->count = count;
		place_groups(present, count, folds->count);
		for (size_t row = 0; row < dataset->rows; row++)
			folds->of_row[row] = groups[dataset->groups[row]].fold;
	}
	free(groups);
	free(present);
	return err;
}

static int by_label_and_key(const void *left, const void *right)
{
	const struct keyed_row *a = left, *b = right;

	if (a->label != b->label)
		return a->label < b->label ? -1 : 1;
	return (a->key > b->key) - (a->key < b->key);
}

static void cut_if_confined(struct folds *folds, const struct keyed_row *rows, size_t count)
{
	size_t held[FOLDS_MAX] = { 0 };
	bool confined = false;

	for (size_t i = 0; i < count; i++)
		confined |= ++held[folds->of_row[rows[i].row]] > CONFINED_SHARE * count;
	for (size_t i = 0; confined && count > 1 && i < count; i++)
		folds->of_row[rows[i].row] = i * folds->count / count;
}

/* `rows` are in order of label, then time. */
static void deal_blocks(struct folds *folds, const struct keyed_row *rows, size_t count)
{
	size_t blocks = folds->count;

	if (folds->method == FOLD_INTERLEAVED)
		blocks *= INTERLEAVED_BLOCKS_PER_FOLD;
	if (blocks > count)
		blocks = count;
	for (size_t row = 0; row < count; row++)
		folds->of_row[row] = row * blocks / count % folds->count;
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && rows[end].label == rows[start].label)
			end++;
		cut_if_confined(folds, rows + start, end - start);
	}
}

static int deal_rows(struct folds *folds, const struct dataset *dataset, uint64_t seed)
{
	struct keyed_row *rows = calloc(dataset->rows + 1, sizeof(*rows));
	bool random = folds->method == FOLD_RANDOM;

	if (!rows)
		return error_no_memory();
	for (size_t row = 0; row < dataset->rows; row++)
		rows[row] = (struct keyed_row){ dataset->labels[row],
						random ? random_next(&seed) : row, row };
	qsort(rows, dataset->rows, sizeof(*rows), by_label_and_key);
	if (random)
		for (size_t i = 0; i < dataset->rows; i++)
			folds->of_row[rows[i].row] = i % folds->count;
	else
		deal_blocks(folds, rows, dataset->rows);
	free(rows);
	return 0;
}

static bool has_several_groups(const struct dataset *dataset)
{
	for (size_t row = 1; row < dataset->rows; row++)
		if (dataset->groups[row] != dataset->groups[0])
			return true;
	return false;
}

static int deal(struct folds *folds, const struct dataset *dataset, const struct fold_opts *opts)
{
	bool grouped = has_several_groups(dataset);

	folds->count = opts->count ? opts->count : DEFAULT_FOLDS;
	folds->method = opts->method;
	if (folds->method == FOLD_DEFAULT)
		folds->method = grouped ? FOLD_GROUPS : FOLD_BLOCKS;
	if (folds->count < 2 || folds->count > FOLDS_MAX)
		return error_set(EINVAL, "there must be from 2 to %d folds", FOLDS_MAX);
	if (dataset->rows < folds->count)
		return error_set(EDOM, "too few rows: %zu cannot fill %u folds", dataset->rows,
				 folds->count);
	if (folds->method != FOLD_GROUPS)
		return deal_rows(folds, dataset, opts->seed);
	if (!grouped)
		return error_set(EDOM, "folding by group needs at least two groups");
	return deal_groups(folds, dataset);
}

struct folds *folds__deal(const struct dataset *dataset, const struct fold_opts *opts)
{
	static const struct fold_opts defaults;
	struct folds *folds = calloc(1, sizeof(*folds) + dataset->rows);
	int err = folds ? deal(folds, dataset, opts ? opts : &defaults) : error_no_memory();

	if (!err)
		return folds;
	free(folds);
	errno = -err;
	return NULL;
}

struct dataset *folds__select(const struct folds *folds, const struct dataset *dataset,
			      unsigned int fold, bool held_out)
{
	size_t *rows = calloc(dataset->rows + 1, sizeof(*rows));
	struct dataset *part;
	size_t count = 0;

	if (!rows) {
		error_no_memory();
		return NULL;
	}
	for (size_t row = 0; row < dataset->rows; row++)
		if ((folds->of_row[row] == fold) == held_out)
			rows[count++] = row;
	part = dataset__select(dataset, rows, count);
	free(rows);
	return part;
}
