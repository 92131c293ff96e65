#include <math.h>

#include "model/table/read/cell.h"
#include "model/table/read/convert.h"
#include "util/error.h"
#include "util/text.h"

#define TIME_NAMES                                                                                 \
	"time timestamp ts date datetime date_time date/time time_stamp epoch unixtime unix_time " \
	"epoch_ms timestamp_ms @timestamp _time"
#define TIME_UNITS "(s) [s] (ms) [ms] (utc) [utc]"
#define PROBED_ROWS 20

/* What came of reading a column with one order of day and month. */
struct attempt {
	size_t times, others, first_other;
	double travel; /* the sum of the steps between rows */
};

bool is_time_name(const char *name)
{
	const char *unit = strpbrk(name, "([");
	char word[32];

	text_copy(word, sizeof(word), name);
	if (unit && cell_is_one_of(unit, TIME_UNITS))
		word[strcspn(word, " ([")] = '\0';
	for (char *space = word; (space = strchr(space, ' '));)
		*space = '_';
	return cell_is_one_of(word, TIME_NAMES);
}

/* Seconds from the start of a run can have the same size, but not fractions finer than 1 ms. */
static bool holds_serial_days(const struct column *column, size_t rows)
{
	bool telling = strcasestr(column->name, "date");

	for (size_t row = 0; row < rows; row++) {
		double value = column->numbers[row];

		if (!isnan(value) && isnan(timestamp_from_serial(value)))
			return false;
		telling |= fabs(value * 1000 - round(value * 1000)) > 1e-4;
	}
	return telling;
}

void converter__scale_epoch(struct converter *converter, struct column *column)
{
	size_t rows = converter->table->rows;
	bool serial = rows && holds_serial_days(column, rows);

	column->kind = COLUMN_TIME;
	if (serial)
		table__warn(converter->table, "column '%s' is read as a spreadsheet's day numbers",
			    column->name);
	for (double *value = column->numbers; value < column->numbers + rows; value++) {
		if (serial)
			*value = timestamp_from_serial(*value) - converter->times.utc_offset;
		else
			*value = timestamp_from_epoch(*value);
	}
}

/* With `opts` NULL the cells are times of day. */
static struct attempt try_style(const struct raw_column *raw, size_t rows,
				const struct timestamp_opts *opts, double *values)
{
	struct attempt attempt = { 0 };
	double previous = NAN, *value = values;

	for (size_t row = 0; row < rows; row++, value++) {
		const char *cell = raw->cells[row];

		if (opts ? timestamp_parse(cell, opts, value)
			 : timestamp_parse_clock(cell, value)) {
			*value = NAN;
			if (!cell_is_no_number(cell) && !attempt.others++)
				attempt.first_other = row;
			continue;
		}
		/* A time of day that falls back by more than half a day has passed midnight. */
		if (!opts && previous - *value > SECONDS_PER_DAY / 2.0)
			*value += SECONDS_PER_DAY * round((previous - *value) / SECONDS_PER_DAY);
		if (attempt.times++)
			attempt.travel += fabs(*value - previous);
		previous = *value;
	}
	return attempt;
}

/* The order under which more cells are dates, or else under which the rows lie closer together. */
static enum date_order choose_order(struct converter *converter, const struct raw_column *raw,
				    double *values)
{
	struct timestamp_opts opts = converter->times;
	size_t rows = converter->table->rows, row = 0;
	struct attempt by_month, by_day;
	double unused;

	while (row < rows && timestamp_parse(raw->cells[row], &opts, &unused) != -EDOM)
		row++;
	if (row == rows)
		return DATE_ORDER_UNKNOWN;
	opts.order = DATE_MONTH_FIRST;
	by_month = try_style(raw, rows, &opts, values);
	opts.order = DATE_DAY_FIRST;
	by_day = try_style(raw, rows, &opts, values);
	if (by_day.others != by_month.others)
		return by_day.others < by_month.others ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
	opts.order = by_day.travel < by_month.travel - 1 ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
	table__warn(converter->table,
		    "line %u: '%s' may be day first or month first; it is read %s first",
		    raw->lines[row], raw->cells[row],
		    opts.order == DATE_DAY_FIRST ? "day" : "month");
	return opts.order;
}

/* The first of the leading cells that is a date or a time of day, or NULL. */
static const char *find_example(const struct raw_column *raw, size_t rows)
{
	struct quantity unused;
	size_t probed = 0;

	for (size_t row = 0; row < rows && probed < PROBED_ROWS; row++) {
		if (cell_is_value(raw->cells[row]) && !cell_quantity(raw->cells[row], '.', &unused))
			return raw->cells[row];
		probed += *raw->cells[row] != '\0';
	}
	return NULL;
}

int converter__times(struct converter *converter, const struct raw_column *raw, double *values)
{
	struct timestamp_opts opts = converter->times;
	size_t rows = converter->table->rows;
	const char *example = find_example(raw, rows);
	struct attempt attempt;
	double unused;
	bool clock;

	if (!example)
		return 0;
	clock = !timestamp_parse_clock(example, &unused);
	if (!clock && opts.order == DATE_ORDER_UNKNOWN)
		opts.order = choose_order(converter, raw, values);
	attempt = try_style(raw, rows, clock ? NULL : &opts, values);
	if (attempt.others > attempt.times)
		return 0;
	if (!attempt.others)
		return 1;

	/* Parse that cell again for its message. */
	if (clock)
		timestamp_parse_clock(raw->cells[attempt.first_other], &unused);
	else
		timestamp_parse(raw->cells[attempt.first_other], &opts, &unused);
	return converter__refuse(converter, raw, attempt.first_other, error_message());
}
