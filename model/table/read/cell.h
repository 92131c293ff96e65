/* What the text of one cell can mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "model/table/unit.h"

struct quantity {
	double value;
	const struct unit *unit; /* NULL for a bare number */
};

/* A finite number with `decimal` as its mark, perhaps with grouped digits and a unit. */
bool cell_quantity(const char *cell, char decimal, struct quantity *quantity);

/* The same with either mark. */
bool cell_is_number(const char *cell);

/* An IPv4 address. */
bool cell_is_address(const char *cell);

/* Empty, or one of the ways in which tools write "no value". */
bool cell_is_blank(const char *cell);

/* The same, or what stands for a number that could not be had: `None`, `inf`, `#DIV/0!`. */
bool cell_is_no_number(const char *cell);

/* A number, a date or a time of day, in any style. */
bool cell_is_value(const char *cell);

/* A unit by itself, as in a row of them under the header. */
bool cell_is_unit(const char *cell);

/* A column whose values name things, so that `7` beside `7b` is no slip, and a mean is nonsense. */
bool is_naming_column(const char *name);

/* Whether `cell` is one of the space-separated `words`, in any letter case. */
bool cell_is_one_of(const char *cell, const char *words);

/* The same for a heading, in which a space may stand for `_`. */
bool cell_is_named(const char *cell, const char *words);
