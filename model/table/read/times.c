/* Times that are written as dates or as times of day. */
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "model/table/read/cell.h"
#include "model/table/read/convert.h"
#include "util/error.h"

#define HALF_A_DAY (SECONDS_PER_DAY / 2.0)
/* Without years, a step this far back has passed New Year. One forward has, in a reversed file. */
#define NEW_YEAR_BACK (183.0 * SECONDS_PER_DAY)
#define NEW_YEAR_FORWARD (330.0 * SECONDS_PER_DAY)

/* What came of reading a column with one order of day and month. */
struct attempt {
	size_t times, others, first_other;
	size_t short_steps; /* of under half a day */
	bool zone_assumed;
};

/* Parse the time after `previous`, and move the year of `opts` along with it. */
static int parse_next(const char *cell, struct timestamp_opts *opts, double previous,
		      double *seconds, bool *zone_assumed)
{
	int err = timestamp_parse_noting(cell, opts, seconds, zone_assumed), years;

	if (err || !opts->year)
		return err;
	years = (previous - *seconds > NEW_YEAR_BACK) - (*seconds - previous > NEW_YEAR_FORWARD);
	opts->year += years;
	return years ? timestamp_parse(cell, opts, seconds) : 0;
}

/* A time of day that falls back by more than half a day has passed midnight. */
static double after_midnight(double clock, double previous)
{
	if (previous - clock > HALF_A_DAY)
		return clock + SECONDS_PER_DAY * round((previous - clock) / SECONDS_PER_DAY);
	return clock;
}

/* Add to the message of a failed parse the keyword that would help. */
static const char *with_remedy(int err)
{
	if (err == -EDOM)
		error_set(EDOM, "%s, or give 'dates day-first', 'month-first' or 'year-first'",
			  error_message());
	else if (err == -ENODATA)
		error_set(ENODATA, "%s; give that of the first row, as in 'year 2024'",
			  error_message());
	return error_message();
}

int converter__time(struct converter *converter, const char *cell, size_t line, double *seconds)
{
	double previous = converter->previous_time ?: NAN;
	struct quantity count;
	int err = 0;

	if (cell_quantity(cell, '.', &count) || cell_quantity(cell, ',', &count))
		*seconds =
			count.value > FIRST_LIKELY_EPOCH ? timestamp_from_epoch(count.value) : NAN;
	else if (!timestamp_parse_clock(cell, seconds))
		*seconds = after_midnight(*seconds, previous);
	else
		err = parse_next(cell, &converter->times, previous, seconds,
				 &converter->zone_assumed);
	if (!err && isnan(*seconds))
		err = timestamp_parse(cell, NULL, seconds);
	if (err)
		return error_set(EINVAL, "%s: line %zu: %s", converter->table->source, line,
				 with_remedy(err));
	converter->previous_time = *seconds;
	return 0;
}

void converter__take_zone(struct converter *converter, const char *name,
			  const struct timestamp_opts *otherwise)
{
	struct timestamp_opts *times = &converter->times;
	int offset;
	bool known = !timestamp_parse_zone(name, &offset);

	times->utc_offset = known ? offset : otherwise->utc_offset;
	times->local = !known && otherwise->local;
	times->zone_stated = known || otherwise->zone_stated;
}

/* With `style` NULL the cells are times of day. */
static struct attempt try_style(const struct raw_column *raw, const struct timestamp_opts *style,
				double *values)
{
	struct timestamp_opts opts = style ? *style : (struct timestamp_opts){ 0 };
	struct attempt attempt = { 0 };
	double previous = NAN, *value = values;

	for (size_t row = 0; row < raw->rows; row++, value++) {
		const char *cell = raw->cells[row];

		if (style ? parse_next(cell, &opts, previous, value, &attempt.zone_assumed)
			  : timestamp_parse_clock(cell, value)) {
			*value = NAN;
			if (!cell_is_no_number(cell) && !attempt.others++)
				attempt.first_other = row;
			continue;
		}
		if (!style)
			*value = after_midnight(*value, previous);
		attempt.times++;
		attempt.short_steps += fabs(*value - previous) < HALF_A_DAY;
		previous = *value;
	}
	return attempt;
}

/* Above 0 if `a` has more dates than `b`, or else more rows that run on through midnight. */
static long compare_attempts(const struct attempt *a, const struct attempt *b)
{
	return (long)(b->others - a->others) ?: (long)(a->short_steps - b->short_steps);
}

int converter__settle_order(struct converter *converter, const struct raw_column *raw,
			    double *values)
{
	struct timestamp_opts opts = converter->times;
	struct attempt best = { .others = raw->rows + 1 };
	enum date_order chosen = DATE_ORDER_UNKNOWN, last;
	size_t row = 0;

	if (opts.order != DATE_ORDER_UNKNOWN)
		return 0;
	while (row < raw->rows && timestamp_parse(raw->cells[row], &opts, values) != -EDOM)
		row++;
	if (row == raw->rows)
		return 0;
	/* Only dashes leave open at which end the year is. */
	last = strchr(raw->cells[row], '/') ? DATE_DAY_FIRST : DATE_YEAR_FIRST;
	for (opts.order = DATE_MONTH_FIRST; opts.order <= last; opts.order++) {
		struct attempt attempt = try_style(raw, &opts, values);
		long lead = compare_attempts(&attempt, &best);

		if (lead >= 0) {
			chosen = lead ? opts.order : DATE_ORDER_UNKNOWN;
			best = attempt;
		}
	}
	if (chosen == DATE_ORDER_UNKNOWN)
		return converter__refuse(
			converter, raw, row,
			with_remedy(timestamp_parse(raw->cells[row], &converter->times, values)));
	converter->times.order = chosen;
	return 0;
}

/* The first of the leading rows that has a date or a time of day, or ROW_NONE. */
static size_t find_example(const struct raw_column *raw)
{
	struct quantity unused;
	size_t probed = 0;

	for (size_t row = 0; row < raw->rows && probed < PROBED_ROWS; row++) {
		if (cell_is_value(raw->cells[row]) && !cell_quantity(raw->cells[row], '.', &unused))
			return row;
		probed += *raw->cells[row] != '\0';
	}
	return ROW_NONE;
}

/* Parse that cell again for its message. */
static int refuse_cell(struct converter *converter, const struct raw_column *raw, size_t row,
		       bool clock)
{
	double unused;
	int err = clock ? timestamp_parse_clock(raw->cells[row], &unused)
			: timestamp_parse(raw->cells[row], &converter->times, &unused);

	return converter__refuse(converter, raw, row, with_remedy(err));
}

/* `24/03/14` has its year last by custom, but the rows may show otherwise, or leave it open. */
static void question_short_year(struct converter *converter, const struct raw_column *raw,
				size_t example, double *values)
{
	struct timestamp_opts year_first = converter->times;
	struct attempt usual, other;
	double as_usual, as_other;
	long lead;

	year_first.order = DATE_YEAR_FIRST;
	if (timestamp_parse(raw->cells[example], &year_first, &as_other) ||
	    timestamp_parse(raw->cells[example], &converter->times, &as_usual) ||
	    as_usual == as_other)
		return;
	usual = try_style(raw, &converter->times, values);
	other = try_style(raw, &year_first, values);
	lead = compare_attempts(&other, &usual);
	if (lead > 0)
		converter->times = year_first;
	else if (!lead)
		table__warn(converter->table,
			    "line %u: '%s' is read with its year last; 'dates' says otherwise",
			    raw->lines[example], raw->cells[example]);
}

void take_zone_of_name(const char *name, struct timestamp_opts *opts)
{
	const char *utc = strcasestr(name, "utc");
	char zone[16] = "UTC";
	int offset;

	if (!utc ||
	    (utc > name && isalpha((unsigned char)utc[-1]) && isalpha((unsigned char)utc[3])))
		return;
	sscanf(utc + 3, " %7[-+:0-9]", zone + 3);
	if (timestamp_parse_zone(zone, &offset))
		return;
	opts->utc_offset = offset;
	opts->local = false;
	opts->zone_stated = true;
}

int converter__times(struct converter *converter, const struct raw_column *raw, double *values)
{
	size_t example = find_example(raw);
	struct timestamp_opts opts;
	struct attempt attempt;
	bool told = converter->times.order != DATE_ORDER_UNKNOWN, clock;
	int err;

	if (example == ROW_NONE)
		return 0;
	clock = !timestamp_parse_clock(raw->cells[example], values);
	if (timestamp_parse(raw->cells[example], &converter->times, values) == -ENODATA)
		return refuse_cell(converter, raw, example, false);
	err = clock ? 0 : converter__settle_order(converter, raw, values);
	if (err)
		return err;
	if (!told)
		question_short_year(converter, raw, example, values);
	opts = converter->times;
	take_zone_of_name(raw->name, &opts);
	attempt = try_style(raw, clock ? NULL : &opts, values);
	if (attempt.others > attempt.times)
		return 0;
	converter->zone_assumed |= attempt.zone_assumed;
	return attempt.others ? refuse_cell(converter, raw, attempt.first_other, clock) : 1;
}
