#include "model/compile/compile.h"

#include <ctype.h>
#include <string.h>

#include "model/compile/emit.h"
#include "model/tan/tan.h"
#include "util/array.h"
#include "util/atomic_file.h"
#include "util/error.h"

#define PREFIX_MAX 64

/* The scorers' own source, a string for each line, so compiled and loaded models cannot differ. */
static const char *const gbdt_source[] = {
#include "gbdt_scorer_source.inc"
};
static const char *const tan_source[] = {
#include "tan_scorer_source.inc"
};

static void emit_source(FILE *out, const char *const *lines, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s\n", lines[i]);
}

static void emit_summary(const struct model *model, const char *prefix, FILE *out)
{
	fprintf(out,
		"/*\n * " COMPILED_MARK "\n"
		" * Link with -lm. A row has a float for each input, in order, and NaN where one "
		"is missing.\n"
		" * The lists of names end with NULL.\n",
		prefix, COMPILED_LAYOUT);
	if (model->gbdt)
		fprintf(out,
			" *\n *\textern const char *const %1$s_gbdt_inputs[], *const "
			"%1$s_gbdt_labels[];\n"
			" *\tvoid %1$s_gbdt_predict(const float *row, float *probabilities);\n",
			prefix);
	if (model->tan)
		fprintf(out,
			" *\n *\textern const char *const %1$s_tan_inputs[];\n"
			" *\tdouble %1$s_tan_predict(const float *row, float *weights_or_null);\n",
			prefix);
	fputs(" */\n\n", out);
}

static void emit_gbdt(const struct model *model, const char *prefix, FILE *out)
{
	emit_source(out, gbdt_source, ARRAY_SIZE(gbdt_source));
	gbdt_scorer__emit(model->gbdt_scorer, prefix, out);
	fprintf(out,
		"\nvoid %1$s_gbdt_predict(const float *row, float *probabilities)\n{\n"
		"\tgbdt_score(&%1$s_gbdt_scorer, gbdt_fastest_steps(), row, probabilities);\n}\n",
		prefix);
}

static void emit_tan(const struct model *model, const char *prefix, FILE *out)
{
	char name[PREFIX_MAX + sizeof("_tan_scorer")];

	snprintf(name, sizeof(name), "%s_tan_scorer", prefix);
	emit_source(out, tan_source, ARRAY_SIZE(tan_source));
	emit_names(out, prefix, "tan_inputs", model->tan_inputs, model->tan->metric_count);
	tan_scorer__emit(model->tan_scorer, out, name);
	fprintf(out,
		"\ndouble %s_tan_predict(const float *row, float *weights)\n{\n"
		"\treturn tan_probability(tan_scorer__score(&%s, row, weights));\n}\n",
		prefix, name);
}

static bool is_identifier(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return isalpha((unsigned char)text[0]) && !text[length] && length <= PREFIX_MAX;
}

static int model__compile(const struct model *model, const char *prefix, FILE *out)
{
	if (!is_identifier(prefix))
		return error_set(EINVAL, "the prefix '%s' is not a C name of at most %d characters",
				 prefix, PREFIX_MAX);
	emit_summary(model, prefix, out);
	if (model->tan)
		emit_tan(model, prefix, out);
	if (model->gbdt)
		emit_gbdt(model, prefix, out);
	return 0;
}

int model__compile_to(const struct model *model, const char *prefix, const char *path)
{
	struct atomic_file *file = atomic_file__open(path);
	int err;

	if (!file)
		return error_known_negative(-errno);
	err = model__compile(model, prefix, atomic_file__stream(file));
	if (!err)
		return atomic_file__commit(file);
	atomic_file__discard(file);
	return err;
}
