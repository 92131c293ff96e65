/* Put several tables side by side, aligned by time. */
#pragma once

#include "model/table/table.h"

struct join_input {
	const struct table *table;
	const char *prefix; /* columns become `prefix.name`; "" leaves their names */
	size_t matched;	    /* set by the join: the rows of the result that it has values for */
};

/*
 * The result has a `time` column and one row for each of the first table's, earliest first. Each
 * other table gives its nearest row within `tolerance` seconds or, if that is NaN, within half of
 * the longer of the two tables' usual steps.
 */
struct table *table__join(struct join_input *inputs, size_t count, double tolerance);
