/* Times that are written as plain numbers, and the choice of a table's time. */
#include <ctype.h>
#include <math.h>

#include "model/table/read/cell.h"
#include "model/table/read/convert.h"
#include "util/text.h"

#define TIME_NAMES                                                                                 \
	"time timestamp ts date datetime date_time date/time time_stamp epoch unixtime unix_time " \
	"epoch_ms timestamp_ms @timestamp _time"
#define TIME_UNITS "(s) [s] (ms) [ms]"
#define TIME_WORDS "time timestamp ts t date datetime day epoch clock unix unixtime stamp at when"
#define ROWS_PER_RESTART 5
#define YEAR (366.0 * SECONDS_PER_DAY)
/* Counts that a name only hints at must be likely epochs, and lie within a few years. */
#define LONGEST_LIKELY_SPAN (3 * YEAR)

bool is_time_name(const char *name)
{
	const char *unit = strpbrk(name, "([");
	char word[32];

	text_copy(word, sizeof(word), name);
	if (unit &&
	    (cell_is_one_of(unit, TIME_UNITS) || !strncasecmp(unit + 1, "utc", strlen("utc"))))
		word[strcspn(word, " ([")] = '\0';
	return cell_is_named(word, TIME_NAMES);
}

bool hints_at_time(const char *name)
{
	const unsigned char *at = (const unsigned char *)name;
	char word[16];

	while (*at) {
		size_t length = 1;

		/* A capital after a small letter starts a word, as in `startTime`. */
		while (isalpha(*at) && isalpha(at[length]) &&
		       !(isupper(at[length]) && islower(at[length - 1])))
			length++;
		text_copy(word, length < sizeof(word) ? length + 1 : sizeof(word),
			  (const char *)at);
		if (cell_is_one_of(word, TIME_WORDS))
			return true;
		at += length;
	}
	return false;
}

static bool all_fit(const struct column *column, size_t rows, double (*reading)(double))
{
	bool any = false;

	for (size_t row = 0; row < rows; row++) {
		if (isnan(column->numbers[row]))
			continue;
		if (isnan(reading(column->numbers[row])))
			return false;
		any = true;
	}
	return any;
}

/* Seconds from the start of a run can have the same size, but not fractions finer than 1 ms. */
static bool holds_serial_days(const struct column *column, size_t rows)
{
	bool telling = strcasestr(column->name, "date");

	for (const double *value = column->numbers; value < column->numbers + rows; value++)
		telling |= fabs(*value * 1000 - round(*value * 1000)) > 1e-4;
	return telling && all_fit(column, rows, timestamp_from_serial);
}

static void scale(struct converter *converter, struct column *column)
{
	size_t rows = converter->table->rows;
	double (*calendar)(double) = NULL;

	if (all_fit(column, rows, timestamp_from_compact)) {
		calendar = timestamp_from_compact;
	} else if (holds_serial_days(column, rows)) {
		calendar = timestamp_from_serial;
		table__warn(converter->table, "column '%s' is read as a spreadsheet's day numbers",
			    column->name);
	}
	column->kind = COLUMN_TIME;
	column->unit = NULL;
	converter->zone_assumed |= calendar && !converter->times.zone_stated;
	for (double *value = column->numbers; value < column->numbers + rows; value++)
		*value = calendar ? timestamp_from_wall(calendar(*value), &converter->times)
				  : timestamp_from_epoch(*value);
}

static double from_compact_clock(double digits)
{
	double hours = floor(digits / 10000), minutes = fmod(floor(digits / 100), 100);
	double seconds = fmod(digits, 100);

	if (digits < 0 || hours > 23 || minutes > 59 || seconds >= 60)
		return NAN;
	return hours * 3600 + minutes * 60 + seconds;
}

/* 170600 beside a date. Seconds since midnight never have six digits. */
static bool holds_compact_clocks(const struct table *table, const struct raw_column *raw,
				 const struct column *column)
{
	const struct column *date = table__find(table, "date");
	bool six_digits = false;

	if (!date || date->kind != COLUMN_TIME)
		return false;
	for (size_t row = 0; row < raw->rows; row++)
		six_digits |= strspn(raw->cells[row], "0123456789") == 6;
	return six_digits && all_fit(column, raw->rows, from_compact_clock);
}

/* `1.71042E+12`, as a spreadsheet shows and then saves a long count. */
static bool is_rounded(const char *cell)
{
	return strstr(cell, "E+") && strlen(cell) <= strlen("1.71042E+12");
}

static bool is_small_count(const struct column *column, size_t rows)
{
	for (size_t row = 0; row < rows; row++)
		if (column->numbers[row] >= FIRST_LIKELY_EPOCH)
			return false;
	return column->unit && !strcmp(column->unit->base, "s") && column->unit->scale != 1;
}

/* `time (ms)` may count from the start of a run, or be how long each request took. */
static bool holds_durations(const struct table *table, const struct column *column)
{
	size_t falls = 0;

	for (size_t row = 1; row < table->rows; row++)
		falls += column->numbers[row] < column->numbers[row - 1];
	return table__time(table) || falls > table->rows / ROWS_PER_RESTART;
}

void converter__scale_epoch(struct converter *converter, const struct raw_column *raw,
			    struct column *column)
{
	if (is_small_count(column, raw->rows)) {
		if (!raw->is_time && holds_durations(converter->table, column))
			return;
		column__convert(column, raw->rows, unit_find("s"));
		column->kind = COLUMN_TIME;
		column->unit = NULL;
		return;
	}
	if (raw->rows && is_rounded(raw->cells[0]) && is_rounded(raw->cells[raw->rows - 1]))
		table__warn(
			converter->table,
			"a spreadsheet has rounded the times of column '%s', as in '%s'; use the "
			"file as it was exported",
			raw->name, raw->cells[0]);
	if (holds_compact_clocks(converter->table, raw, column))
		for (size_t row = 0; row < raw->rows; row++)
			column->numbers[row] = from_compact_clock(column->numbers[row]);
	scale(converter, column);
}

/* The day that begins at this instant, as a wall clock shows it; NaN if none begins then. */
static double day_beginning(double seconds, const struct timestamp_opts *times)
{
	double day = floor(seconds / SECONDS_PER_DAY) * SECONDS_PER_DAY;

	if (day == seconds || timestamp_from_wall(day, times) == seconds)
		return day;
	day += SECONDS_PER_DAY;
	return timestamp_from_wall(day, times) == seconds ? day : NAN;
}

/* A count of a year or more is a whole time, to which the date of its day adds nothing. */
static bool go_together(double date, double clock, const struct timestamp_opts *times)
{
	return isnan(date) || (!isnan(day_beginning(date, times)) &&
			       !(clock > YEAR && fabs(clock - date) > 2 * SECONDS_PER_DAY));
}

/* `time (s)` beside a date is how long something took. */
static const struct column *find_clock(const struct table *table, const struct column *date)
{
	const struct column *plain = table__find(table, "time");
	size_t stem;

	if (plain && plain->kind == COLUMN_TIME)
		return plain;
	for (const struct column *each = table->columns;
	     each < table->columns + table->column_count; each++)
		if (each != date && each->kind == COLUMN_TIME && is_time_name(each->name) &&
		    !unit_in_name(each->name, &stem))
			return each;
	return NULL;
}

/* Dates in one column and times of day in another are one time. */
static void merge_date_and_clock(struct table *table, const struct timestamp_opts *times)
{
	const struct column *date = table__find(table, "date"), *clock = find_clock(table, date);
	struct timestamp_opts of_clock = *times;

	if (!date || !clock || date->kind != COLUMN_TIME)
		return;
	for (size_t row = 0; row < table->rows; row++) {
		if (go_together(date->numbers[row], clock->numbers[row], times))
			continue;
		table__warn(
			table,
			"columns '%s' and '%s' are read apart; if they are one time, give 'zone'",
			date->name, clock->name);
		return;
	}
	take_zone_of_name(clock->name, &of_clock);
	for (size_t row = 0; row < table->rows; row++) {
		double day = day_beginning(date->numbers[row], times), *time = &clock->numbers[row];

		if (*time <= YEAR)
			*time = timestamp_from_wall(day + fmod(*time, SECONDS_PER_DAY), &of_clock);
	}
	table__remove_column(table, date);
}

static bool holds_epochs(const struct column *column, size_t rows)
{
	double first = NAN, last = NAN;

	for (size_t row = 0; row < rows; row++) {
		first = fmin(first, timestamp_from_epoch(column->numbers[row]));
		last = fmax(last, timestamp_from_epoch(column->numbers[row]));
	}
	/* A clock that stands still at 2 GHz is a processor's. */
	if (first == last && fmod(first, 1e5) == 0)
		return false;
	return first >= FIRST_LIKELY_EPOCH && last < LAST_LIKELY_EPOCH &&
	       last - first < LONGEST_LIKELY_SPAN;
}

void converter__settle_time(struct converter *converter)
{
	struct table *table = converter->table;

	merge_date_and_clock(table, &converter->times);
	if (table__time(table))
		return;
	for (size_t i = 0; i < table->column_count; i++) {
		struct column *column = &table->columns[i];

		if (column->kind == COLUMN_NUMBER && hints_at_time(column->name) &&
		    (holds_epochs(column, table->rows) ||
		     all_fit(column, table->rows, timestamp_from_compact))) {
			scale(converter, column);
			return;
		}
	}
}
