/* From keywords to a trained model. */
#include <math.h>
#include <stdlib.h>

#include "tools/cli/model/gbdt/gbdt_cli.h"
#include "util/array.h"
#include "util/error.h"

/* The index of the keyword's value among `names`, or `fallback` if it was not given. */
#define CHOICE(args, keyword, fallback, ...)                             \
	choice(args, keyword, fallback, (const char *[]){ __VA_ARGS__ }, \
	       ARRAY_SIZE(((const char *[]){ __VA_ARGS__ })))

static int choice(const struct cli_args *args, const char *keyword, int fallback,
		  const char *const *names, size_t count)
{
	const char *word = cli_text(args, keyword);

	return word ? cli_match(word, names, count, keyword) : fallback;
}

/* Returns how many values the list holds. */
static int read_values(const char *list, const struct gbdt_setting *setting, double *values)
{
	char *end;
	int count = 0;

	for (const char *at = list; count < GBDT_GRID_VALUES; at = end + 1) {
		double value = strtod(at, &end);

		if (end == at || (*end && *end != ',') ||
		    !(value >= setting->least && value <= setting->most) ||
		    (setting->whole && value != floor(value)))
			return error_set(
				EINVAL,
				"%s takes %s from %.10g to %.10g, separated by commas, not '%s'",
				setting->name, setting->whole ? "whole numbers" : "numbers",
				setting->least, setting->most, list);
		values[count++] = value;
		if (!*end)
			return count;
	}
	return error_set(E2BIG, "%s takes at most %d values", setting->name, GBDT_GRID_VALUES);
}

static int read_settings(const struct cli_args *args, struct gbdt_recipe *recipe)
{
	for (size_t i = 0; i < GBDT_SETTING_COUNT; i++) {
		const char *list = cli_text(args, gbdt_settings[i].name);
		int count = list ? read_values(list, &gbdt_settings[i], recipe->grid[i].values) : 0;

		if (count < 0)
			return count;
		recipe->grid[i].count = count;
	}
	return cli_number(args, "drop", 0, 1, &recipe->max_missing_share);
}

int gbdt_cli_recipe(const struct cli_args *args, struct gbdt_recipe *recipe)
{
	int published = CHOICE(args, "preset", 0, "default", "published"), heads, fill, balance;

	*recipe = published > 0 ? gbdt_recipe__published() : gbdt_recipe__default();
	heads = CHOICE(args, "heads", recipe->heads, "auto", "softmax", "each");
	fill = CHOICE(args, "fill", recipe->fill, "none", "mean", "median");
	balance = CHOICE(args, "balance", recipe->balance, "no", "yes");
	if (published < 0 || heads < 0 || fill < 0 || balance < 0)
		return -EINVAL;
	recipe->heads = heads;
	recipe->fill = fill;
	recipe->balance = balance;
	return read_settings(args, recipe);
}

int gbdt_cli_train(struct model *model, const struct dataset *dataset,
		   const struct gbdt_recipe *recipe)
{
	struct gbdt_options chosen;

	model->gbdt = gbdt__learn(dataset, recipe, &chosen);
	if (!model->gbdt)
		return error_known_negative(-errno);
	if (model->gbdt->node_count == model->gbdt->tree_count)
		cli_warn("no tree has a split, so every row gets the same scores: the columns do "
			 "not vary, "
			 "or the rows are too few for min-weight, min-leaf or min-split");
	if (json_object_set_new(model->training, "settings", gbdt_options__to_json(&chosen)))
		return error_no_memory();
	return 0;
}
