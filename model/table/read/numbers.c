#include <math.h>

#include "model/table/read/cell.h"
#include "model/table/read/convert.h"
#include "util/error.h"

/* More words than this among numbers are no slips: the column is text. */
#define FEW_SLIPS 3
#define NUMBERS_PER_SLIP 10

/* What came of reading a column with one decimal mark. */
struct attempt {
	size_t numbers, others, first_other;
	size_t placeholders, first_placeholder; /* `inf` and spreadsheet errors */
	const struct unit *unit;
	bool mixed_units;
};

/* Whether `quantity` measures what the column's earlier cells do. A bare number always may. */
static bool note_unit(struct attempt *attempt, const struct quantity *quantity)
{
	const struct unit *unit = quantity->unit;

	if (unit && attempt->unit && strcmp(unit->base, attempt->unit->base) != 0)
		return false;
	if (unit && (attempt->unit ? unit != attempt->unit : unit__is_multiplier(unit)))
		attempt->mixed_units = true;
	if (unit)
		attempt->unit = unit;
	return true;
}

static struct attempt try_mark(const struct raw_column *raw, char decimal, double *values)
{
	struct attempt attempt = { 0 };
	struct quantity quantity;

	for (size_t row = 0; row < raw->rows; row++) {
		const char *cell = raw->cells[row];

		values[row] = NAN;
		if (!*cell)
			continue;
		if (cell_quantity(cell, decimal, &quantity) && note_unit(&attempt, &quantity)) {
			values[row] = quantity.value;
			attempt.numbers++;
		} else if (!cell_is_no_number(cell)) {
			if (!attempt.others++)
				attempt.first_other = row;
		} else if (!cell_is_blank(cell) && !attempt.placeholders++) {
			attempt.first_placeholder = row;
		}
	}
	return attempt;
}

/* A bare number is in the column's unit already. */
static void convert_units(const struct raw_column *raw, char decimal, struct column *column)
{
	struct quantity quantity;

	for (size_t row = 0; row < raw->rows; row++) {
		double value;

		if (!cell_quantity(raw->cells[row], decimal, &quantity) || !quantity.unit)
			continue;
		value = column->unit ? unit_convert(quantity.value, quantity.unit, column->unit)
				     : quantity.value * quantity.unit->scale;
		column->numbers[row] = isinf(value) ? NAN : value;
	}
}

/* Nothing in the file tells whether 1,234 is more than a thousand, so say what was assumed. */
static void warn_if_ambiguous(struct converter *converter, const struct raw_column *raw,
			      const double *values)
{
	const char *doubtful = converter->table->layout.separator == ';' ? ",." : ",";
	struct quantity other;

	for (size_t row = 0; row < raw->rows; row++) {
		const char *cell = raw->cells[row];

		if (strpbrk(cell, doubtful) && cell_quantity(cell, '.', &other) &&
		    cell_quantity(cell, ',', &other)) {
			table__warn(converter->table,
				    "line %u: the mark in '%s' may part decimals or thousands; "
				    "it is read as %.15g",
				    raw->lines[row], cell, values[row]);
			return;
		}
	}
}

static char first_mark(const struct converter *converter, const struct raw_column *raw)
{
	if (converter->decimal)
		return converter->decimal;
	/* Spreadsheets use semicolons where the comma is taken. */
	for (size_t row = 0; row < raw->rows; row++)
		if (converter->table->layout.separator == ';' && strchr(raw->cells[row], ','))
			return ',';
	return '.';
}

/* Some cells are not numbers: returns 0 if the column is text, or else the error. */
static int judge_others(struct converter *converter, const struct raw_column *raw,
			const struct attempt *attempt)
{
	const char *first = raw->cells[attempt->first_other];
	bool slips = attempt->others <= FEW_SLIPS ||
		     attempt->others <= attempt->numbers / NUMBERS_PER_SLIP;

	if (attempt->others > attempt->numbers)
		return 0;
	error_set(EINVAL, "'%.200s' is not a number like the rest; %s", first,
		  slips ? "correct it or leave it empty" : "many are not, so the column is text");
	if (slips)
		return converter__refuse(converter, raw, attempt->first_other, error_message());
	table__warn(converter->table, "line %u, column '%s': %s", raw->lines[attempt->first_other],
		    raw->name, error_message());
	return 0;
}

/* The cells' own unit gives way to one that the header states for the same measure. */
static const struct unit *choose_unit(const struct raw_column *raw, const struct attempt *attempt)
{
	size_t stem;
	const struct unit *stated = unit_in_name(raw->name, &stem) ?: raw->unit;

	if (!attempt->unit || (stated && !strcmp(stated->base, attempt->unit->base)))
		return stated;
	return attempt->mixed_units ? unit_find(attempt->unit->base) : attempt->unit;
}

/* An address can be spelled like grouped digits, but few counts are spelled like addresses. */
static bool holds_addresses(const struct raw_column *raw)
{
	size_t probed = 0, addresses = 0;

	for (size_t row = 0; row < raw->rows && probed < PROBED_ROWS; row++) {
		probed += !cell_is_blank(raw->cells[row]);
		addresses += cell_is_address(raw->cells[row]);
	}
	return 2 * addresses > probed;
}

int converter__numbers(struct converter *converter, const struct raw_column *raw,
		       struct column *column)
{
	double *values = column->numbers;
	struct table *table = converter->table;
	char decimal = first_mark(converter, raw), other = decimal == '.' ? ',' : '.';
	struct attempt attempt;

	if (holds_addresses(raw))
		return 0;
	attempt = try_mark(raw, decimal, values);
	if (attempt.others && cell_is_value(raw->cells[attempt.first_other])) {
		struct attempt second = try_mark(raw, other, values);

		if (second.others < attempt.others) {
			attempt = second;
			decimal = other;
		}
	}
	/* JMeter puts the name of an exception where a status would be. */
	if (attempt.others + attempt.placeholders &&
	    (is_naming_column(raw->name) || cell_is_one_of(raw->name, "responseCode")))
		return 0;
	if (attempt.others)
		return judge_others(converter, raw, &attempt);

	table->layout.decimal_comma |= decimal == ',';
	if (!converter->decimal)
		warn_if_ambiguous(converter, raw, values);
	if (attempt.placeholders)
		table__warn(table, "line %u, column '%s': '%s' is read as missing (%zu such cells)",
			    raw->lines[attempt.first_placeholder], raw->name,
			    raw->cells[attempt.first_placeholder], attempt.placeholders);
	column->unit = choose_unit(raw, &attempt);
	if (attempt.mixed_units || (attempt.unit && attempt.unit != column->unit))
		convert_units(raw, decimal, column);
	if (attempt.mixed_units && column->unit)
		table__warn(table, "column '%s' mixes units; it is converted to %s", raw->name,
			    column->unit->name);
	return 1;
}
