/* Models in and out: `model import` and `model compile`. */
#include <string.h>

#include "model/compile/compile.h"
#include "model/file/xgboost.h"
#include "tools/cli/model/gbdt/gbdt_cli.h"
#include "util/error.h"

const struct cli_keyword model_compile_keywords[] = {
	{ "file", "MODEL", "the model to compile", true },
	{ "out", "OUT.c", "where to write; standard output by default", false },
	{ "prefix", "NAME", "starts each C name; " COMPILE_DEFAULT_PREFIX " by default", false },
	{ 0 },
};

const struct cli_keyword model_import_keywords[] = {
	{ "xgboost", "FILE", "JSON from XGBoost's save_model()", true },
	{ "out", "OUT", "the model file to write", true },
	{ "labels", "A,B", "a name for each class or target, in XGBoost's order", false },
	{ "features", "A,B", "a name for each feature, in place of those in the file", false },
	{ 0 },
};

/* Under -j, standard output already holds the result if the file went there. */
static int finish(const char *out)
{
	return strcmp(out, "-") ? cli_done() : 0;
}

int model_compile_run(const struct cli_args *args)
{
	const char *out = cli_text(args, "out"), *prefix = cli_text(args, "prefix");
	struct model model;
	int err = model__load(&model, cli_text(args, "file"));

	out = out ? out : "-";
	if (!err)
		err = model__compile_to(&model, prefix ? prefix : COMPILE_DEFAULT_PREFIX, out);
	model__release(&model);
	return err ? err : finish(out);
}

/* The names in a list with commas; NULL if there is no list. */
static json_t *split_names(const char *list)
{
	json_t *names = list ? json_array() : NULL;

	while (list) {
		const char *end = strchrnul(list, ',');

		json_array_append_new(names, json_stringn(list, end - list));
		list = *end ? end + 1 : NULL;
	}
	return names;
}

int model_import_run(const struct cli_args *args)
{
	json_t *inputs = split_names(cli_text(args, "features"));
	json_t *heads = split_names(cli_text(args, "labels"));
	struct model model = {
		.gbdt = gbdt__import_xgboost(cli_text(args, "xgboost"),
					     (struct xgboost_names){ inputs, heads }),
	};
	int err = model.gbdt ? model__save(&model, cli_text(args, "out"))
			     : error_known_negative(-errno);

	model__release(&model);
	json_decref(inputs);
	json_decref(heads);
	return err ? err : finish(cli_text(args, "out"));
}
