#include "tools/cli/model/read/rows.h"

#include <stdlib.h>

#include "tools/cli/model/json_fields.h"
#include "util/error.h"

static int report_absent(const struct table *table, const char *const *names, size_t count,
			 size_t absent)
{
	size_t first = 0;

	if (!absent)
		return 0;
	while (feature_column(table, names[first]))
		first++;
	if (absent == count)
		return error_set(ENOENT, "%s has none of the model's %zu inputs, such as '%s'",
				 table->source, count, names[first]);
	cli_warn(
		"%s lacks %zu of the model's %zu inputs, starting with '%s'; they count as missing",
		table->source, absent, count, names[first]);
	return 0;
}

int model_rows__bind(struct model_rows *rows, const struct model *model, enum model_kind kind,
		     const struct table *table)
{
	const char *group = optional_text_at(model->training, "group");
	const char *const *names;
	size_t count, absent;

	*rows = (struct model_rows){ .model = model, .kind = kind };
	if (kind == KIND_TAN ? !model->tan : !model->gbdt)
		return error_set(EINVAL, "the model file holds no %s", model_kind__name(kind));
	names = kind == KIND_TAN ? model->tan_inputs
				 : (const char *const *)model->gbdt->input_names;
	count = kind == KIND_TAN ? model->tan->metric_count : model->gbdt->input_count;

	rows->inputs = dataset__for_features(table, names, count, group, &absent);
	if (!rows->inputs)
		return error_known_negative(-errno);
	rows->row = calloc(count + 1, sizeof(*rows->row));
	if (!rows->row)
		return error_no_memory();
	if (group && integer_at(model->training, "window") > 1 && !table__find(table, group))
		cli_warn("%s has no column '%s', so windows run over the whole file", table->source,
			 group);
	return report_absent(table, names, count, absent);
}

void model_rows__release(struct model_rows *rows)
{
	dataset__free(rows->inputs);
	free(rows->row);
}

json_t *model_rows__predict(struct model_rows *rows, size_t row, bool explain)
{
	dataset__row(rows->inputs, row, rows->row);
	if (rows->kind == KIND_TAN)
		return tan_cli_prediction(rows->model, rows->row, explain);
	return explain ? gbdt_cli_explanation(rows->model, rows->row)
		       : gbdt_cli_prediction(rows->model, rows->row);
}
