#include "util/timestamp.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "util/array.h"
#include "util/error.h"

#define FIRST_YEAR 1900
#define LAST_EPOCH_SECOND 1e11 /* the year 5138; as milliseconds, 1973 */

/* Spreadsheets count days from 1899-12-30. These are 1970, 2000 and 2050. */
#define SERIAL_EPOCH 25569
#define SERIAL_FIRST 36526
#define SERIAL_LAST 54789

static const char *const months[] = { "january",   "february", "march",	   "april",
				      "may",	   "june",     "july",	   "august",
				      "september", "october",  "november", "december" };
static const char *const weekdays[] = { "monday", "tuesday",  "wednesday", "thursday",
					"friday", "saturday", "sunday" };

/* Abbreviations with several meanings (CST, IST, BST) are left out, and so refused. */
static const struct {
	const char *name;
	int hours;
} zones[] = {
	{ "Z", 0 },    { "UTC", 0 },  { "GMT", 0 },  { "WET", 0 },  { "WEST", 1 }, { "CET", 1 },
	{ "CEST", 2 }, { "EET", 2 },  { "EEST", 3 }, { "MSK", 3 },  { "JST", 9 },  { "KST", 9 },
	{ "EST", -5 }, { "EDT", -4 }, { "MST", -7 }, { "MDT", -6 }, { "PST", -8 }, { "PDT", -7 },
};

struct date {
	int year, month, day;
	bool either_order; /* month and day may be the other way round */
};

/* Each take_ function consumes what it names and says whether it was there. */

static bool take_any(const char **text, const char *characters)
{
	size_t length = strspn(*text, characters);

	*text += length;
	return length;
}

/* Returns how many digits it took. */
static int take_digits(const char **text, int most, int *value)
{
	int count = 0;

	for (*value = 0; count < most && isdigit((unsigned char)**text); count++)
		*value = *value * 10 + *(*text)++ - '0';
	return count;
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalpha((unsigned char)text[length]))
		length++;
	return length;
}

static bool take_word(const char **text, const char *word)
{
	size_t length = strlen(word);

	if (word_length(*text) != length || strncasecmp(*text, word, length) != 0)
		return false;
	*text += length;
	return true;
}

/* Returns the place, from 1, of the name that at least three letters begin. */
static int take_name(const char **text, const char *const *names, size_t count)
{
	size_t length = word_length(*text);

	for (size_t i = 0; length >= 3 && i < count; i++) {
		if (!strncasecmp(*text, names[i], length)) {
			*text += length;
			return i + 1;
		}
	}
	return 0;
}

static bool take_clock(const char **text, double *seconds)
{
	int hour, minute, second = 0, fraction = 0, places = 0;
	const char *at = *text;
	bool afternoon;

	if (!take_digits(&at, 2, &hour) || *at++ != ':' || take_digits(&at, 2, &minute) != 2)
		return false;
	if (*at == ':') {
		at++;
		if (take_digits(&at, 2, &second) != 2)
			return false;
		if (take_any(&at, ".,")) {
			places = take_digits(&at, 9, &fraction);
			take_any(&at, "0123456789");
		}
	}
	take_any(&at, " ");
	afternoon = take_word(&at, "pm");
	if (afternoon || take_word(&at, "am")) {
		if (hour > 12)
			return false;
		hour = hour % 12 + 12 * afternoon;
	}
	if (hour > 23 || minute > 59 || second > 60)
		return false;
	*seconds = hour * 3600 + minute * 60 + second + fraction / pow(10, places);
	*text = at;
	return true;
}

static bool take_offset(const char **text, int *offset)
{
	int sign = **text == '-' ? -1 : 1, hours, minutes;
	const char *at = *text + 1;

	if ((**text != '+' && **text != '-') || !take_digits(&at, 2, &hours))
		return false;
	take_any(&at, ":");
	if (take_digits(&at, 2, &minutes) == 1 || hours > 14 || minutes > 59)
		return false;
	*offset = sign * (hours * 3600 + minutes * 60);
	*text = at;
	return true;
}

static bool take_zone(const char **text, int *offset)
{
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++) {
		if (take_word(text, zones[i].name)) {
			*offset = zones[i].hours * 3600;
			if (!*offset)
				take_offset(text, offset);
			return true;
		}
	}
	if (!take_offset(text, offset))
		return false;
	take_any(text, " ");
	*text += word_length(*text); /* Go prints both: +0100 CET */
	return true;
}

/* A number, or the name of a month. Returns its count of digits, -1 for a name, 0 for neither. */
static int take_date_part(const char **text, int *value)
{
	*value = take_name(text, months, ARRAY_SIZE(months));
	return *value ? -1 : take_digits(text, 4, value);
}

static bool take_date(const char **text, struct date *date)
{
	int part[3], digits[3];
	bool dotted = false;

	for (int i = 0; i < 3; i++) {
		dotted |= **text == '.';
		if (i && !take_any(text, "-/., "))
			return false;
		digits[i] = take_date_part(text, &part[i]);
		if (!digits[i] || digits[i] == 3)
			return false;
	}
	if (digits[0] == 4) {
		*date = (struct date){ part[0], part[1], part[2], false };
		return digits[2] > 0;
	}
	/* 1.2.10 is a version. */
	if (digits[2] < 2 || (digits[0] < 0 && digits[1] < 0) ||
	    (dotted && digits[2] == 2 && digits[1] == 1))
		return false;
	if (digits[2] == 2)
		part[2] += part[2] < 70 ? 2000 : 1900;
	if (digits[1] < 0 || (dotted && digits[0] > 0))
		*date = (struct date){ part[2], part[1], part[0], false };
	else
		*date = (struct date){ part[2], part[0], part[1], digits[0] > 0 };
	return true;
}

static void take_optional_zone(const char **text, struct timestamp_opts *style)
{
	take_any(text, " ");
	if (take_zone(text, &style->utc_offset))
		style->local = false;
	take_any(text, " ");
}

static bool take_moment(const char **text, struct date *date, double *clock,
			struct timestamp_opts *style)
{
	if (!take_date(text, date) ||
	    (take_any(text, "Tt ,:_@") && **text && !take_clock(text, clock)))
		return false;
	take_optional_zone(text, style);
	return true;
}

/* `Mar  4 17:06:00 UTC 2024`, with the year last. */
static bool take_ctime(const char **text, struct date *date, double *clock,
		       struct timestamp_opts *style)
{
	const char *at = *text;

	*date = (struct date){ .month = take_name(&at, months, ARRAY_SIZE(months)) };
	if (!date->month || !take_any(&at, " ") || !take_digits(&at, 2, &date->day) ||
	    !take_any(&at, " ") || !take_clock(&at, clock))
		return false;
	take_optional_zone(&at, style);
	if (take_digits(&at, 4, &date->year) != 4)
		return false;
	*text = at;
	return true;
}

static bool date_exists(const struct date *date)
{
	static const int lengths[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
	bool leap = date->year % 4 == 0 && (date->year % 100 || date->year % 400 == 0);

	return date->year >= FIRST_YEAR && date->month >= 1 && date->month <= 12 &&
	       date->day >= 1 && date->day <= lengths[date->month - 1] + (leap && date->month == 2);
}

static int settle_order(struct date *date, enum date_order order, const char *text)
{
	struct date swapped = { date->year, date->day, date->month, false };

	if (date->either_order && order == DATE_ORDER_UNKNOWN) {
		if (date->day != date->month && date_exists(date) && date_exists(&swapped))
			return error_set(EDOM,
					 "'%s' may be day first or month first; write it as %s",
					 text, "YYYY-MM-DD");
		order = date_exists(date) ? DATE_MONTH_FIRST : DATE_DAY_FIRST;
	}
	if (date->either_order && order == DATE_DAY_FIRST)
		*date = swapped;
	return date_exists(date) ? 0 : error_set(EINVAL, "'%s' is not a date that exists", text);
}

static int not_a_time(const char *text)
{
	return error_set(EINVAL, "'%s' is not a time; write it like 2024-03-04 17:06:00", text);
}

int timestamp_parse(const char *text, const struct timestamp_opts *opts, double *seconds)
{
	struct timestamp_opts style = opts ? *opts : (struct timestamp_opts){ 0 };
	const char *at = text;
	struct tm fields;
	struct date date;
	double clock = 0;
	int err;

	take_any(&at, " ");
	if (take_name(&at, weekdays, ARRAY_SIZE(weekdays)))
		take_any(&at, ", ");
	if (!take_ctime(&at, &date, &clock, &style) && !take_moment(&at, &date, &clock, &style))
		return not_a_time(text);
	err = *at ? not_a_time(text) : settle_order(&date, style.order, text);
	if (err)
		return err;

	fields = (struct tm){ .tm_year = date.year - 1900,
			      .tm_mon = date.month - 1,
			      .tm_mday = date.day,
			      .tm_hour = (int)clock / 3600,
			      .tm_min = (int)clock / 60 % 60,
			      .tm_sec = (int)clock % 60,
			      .tm_isdst = -1 };
	*seconds = style.local ? mktime(&fields) : timegm(&fields) - style.utc_offset;
	*seconds += clock - floor(clock);
	return 0;
}

int timestamp_parse_clock(const char *text, double *seconds)
{
	const char *at = text;

	if (take_clock(&at, seconds) && !*at)
		return 0;
	return error_set(EINVAL, "'%s' is not a time of day; write it like 17:06:00", text);
}

int timestamp_parse_zone(const char *text, int *utc_offset)
{
	const char *at = text;

	if (take_zone(&at, utc_offset) && !*at)
		return 0;
	return error_set(EINVAL, "'%s' is not a zone; write UTC, +05:30 or -08:00", text);
}

double timestamp_from_epoch(double count)
{
	for (int step = 0; step < 3 && fabs(count) >= LAST_EPOCH_SECOND; step++)
		count /= 1000;
	return count;
}

double timestamp_from_serial(double days)
{
	if (days < SERIAL_FIRST || days >= SERIAL_LAST)
		return NAN;
	return round((days - SERIAL_EPOCH) * SECONDS_PER_DAY * 100) / 100;
}

char *timestamp_format(char out[static TIMESTAMP_TEXT_MAX], double seconds)
{
	double milliseconds = round(seconds * 1000), whole = floor(milliseconds / 1000);
	time_t moment = fabs(whole) < LAST_EPOCH_SECOND ? (time_t)whole : 0;
	struct tm fields;
	size_t length;

	if (moment != whole || !gmtime_r(&moment, &fields)) {
		snprintf(out, TIMESTAMP_TEXT_MAX, "%g", seconds);
		return out;
	}
	length = strftime(out, TIMESTAMP_TEXT_MAX, "%FT%TZ", &fields) - 1;
	if (milliseconds != whole * 1000)
		snprintf(out + length, TIMESTAMP_TEXT_MAX - length, ".%03.0fZ",
			 milliseconds - whole * 1000);
	return out;
}
