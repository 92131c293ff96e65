/* A table's rows as one of a model's two kinds reads them. */
#pragma once

#include "tools/cli/model/read/task.h"

struct model_rows {
	const struct model *model;
	enum model_kind kind;
	struct dataset *inputs; /* in the table's order */
	float *row;
};

/* Warns of inputs that the table lacks. Release the rows even if this fails. */
int model_rows__bind(struct model_rows *rows, const struct model *model, enum model_kind kind,
		     const struct table *table);
void model_rows__release(struct model_rows *rows);

/* {"labels", "scores"} and, if `explain`, "attributed". */
json_t *model_rows__predict(struct model_rows *rows, size_t row, bool explain);
