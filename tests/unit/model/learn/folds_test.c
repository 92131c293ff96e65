#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "model/learn/validate/folds.h"
#include "util/error.h"

/* A digit for each row's class and, optionally, its group. Returns a digit for its fold. */
static const char *deal(const char *classes, const char *groups, struct fold_opts opts)
{
	static char text[64];
	struct dataset *dataset = dataset__new(strlen(classes), NULL, 0);
	struct folds *folds;

	dataset->group_count = 10;
	for (size_t row = 0; row < dataset->rows; row++) {
		dataset->labels[row] = LABEL(classes[row] == '1');
		dataset->groups[row] = groups ? groups[row] - '0' : 0;
	}
	folds = folds__deal(dataset, &opts);
	memset(text, 0, sizeof(text));
	for (size_t row = 0; folds && row < dataset->rows; row++)
		text[row] = '0' + folds->of_row[row];
	dataset__free(dataset);
	if (!folds)
		return error_message();
	free(folds);
	return text;
}

static const struct fold_opts two = { .count = 2 };

Test(folds, deal_the_largest_group_to_the_emptiest_fold)
{
	cr_assert_str_eq(deal("0000000000", "0112223333", two), "0111110000");
}

Test(folds, keep_every_class_in_every_fold)
{
	/* By size alone, both groups of class 1 would go to fold 1. */
	cr_assert_str_eq(deal("0000000111", "0000011223", two), "0000011110");
}

Test(folds, are_no_more_than_the_groups)
{
	cr_assert_str_eq(deal("010101", "001122", (struct fold_opts){ 0 }), "001122");
}

Test(folds, are_blocks_of_time_without_groups)
{
	const char *classes = "0101010101010101";

	cr_assert_str_eq(deal(classes, NULL, two), "0000000011111111");
	cr_assert_str_eq(deal(classes, NULL, (struct fold_opts){ FOLD_INTERLEAVED, 2, 0 }),
			 "0011001100110011");
}

Test(folds, cut_a_class_that_one_block_would_hold)
{
	cr_assert_str_eq(deal("001111000000", NULL, two), "000011111111");
}

Test(folds, at_random_follow_the_seed_and_spread_each_class)
{
	const char *classes = "00000000000000001111";
	char *first = strdup(deal(classes, NULL, (struct fold_opts){ FOLD_RANDOM, 4, 1 }));

	cr_assert_str_eq(deal(classes, NULL, (struct fold_opts){ FOLD_RANDOM, 4, 1 }), first);
	cr_assert_str_neq(deal(classes, NULL, (struct fold_opts){ FOLD_RANDOM, 4, 2 }), first);
	for (int fold = '0'; fold < '4'; fold++)
		cr_assert_not_null(strchr(first + 16, fold));
	free(first);
}

Test(folds, explain_what_cannot_be_dealt)
{
	cr_assert_str_eq(deal("010", NULL, (struct fold_opts){ 0 }),
			 "too few rows: 3 cannot fill 5 folds");
	cr_assert_str_eq(deal("0101", NULL, (struct fold_opts){ FOLD_GROUPS, 2, 0 }),
			 "folding by group needs at least two groups");
}
