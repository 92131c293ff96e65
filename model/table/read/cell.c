#include "model/table/read/cell.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/array.h"
#include "util/timestamp.h"

#define DIGITS "0123456789"
#define NUMBER_MAX 400
#define MINUS_SIGN "\xe2\x88\x92"

/* What Grafana's formatted exports and people put after a number. */
static const struct unit units[] = {
	{ "%", "%", 1 },
	{ "ns", "s", 1e-9 },
	{ "us", "s", 1e-6 },
	{ "µs", "s", 1e-6 },
	{ "ms", "s", 1e-3 },
	{ "s", "s", 1 },
	{ "sec", "s", 1 },
	{ "min", "s", 60 },
	{ "mins", "s", 60 },
	{ "h", "s", 3600 },
	{ "hour", "s", 3600 },
	{ "hours", "s", 3600 },
	{ "B", "B", 1 },
	{ "bytes", "B", 1 },
	{ "kB", "B", 1e3 },
	{ "KB", "B", 1e3 },
	{ "MB", "B", 1e6 },
	{ "GB", "B", 1e9 },
	{ "TB", "B", 1e12 },
	{ "KiB", "B", 0x1p10 },
	{ "MiB", "B", 0x1p20 },
	{ "GiB", "B", 0x1p30 },
	{ "TiB", "B", 0x1p40 },
	{ "B/s", "B/s", 1 },
	{ "kB/s", "B/s", 1e3 },
	{ "KB/s", "B/s", 1e3 },
	{ "MB/s", "B/s", 1e6 },
	{ "GB/s", "B/s", 1e9 },
	{ "KiB/s", "B/s", 0x1p10 },
	{ "MiB/s", "B/s", 0x1p20 },
	{ "GiB/s", "B/s", 0x1p30 },
	{ "b/s", "b/s", 1 },
	{ "kb/s", "b/s", 1e3 },
	{ "Mb/s", "b/s", 1e6 },
	{ "Gb/s", "b/s", 1e9 },
	{ "K", "", 1e3 },
	{ "Mil", "", 1e6 },
	{ "Bil", "", 1e9 },
	{ "ops/s", "", 1 },
	{ "req/s", "", 1 },
	{ "io/s", "", 1 },
	{ "p/s", "", 1 },
	{ "kp/s", "", 1e3 },
	{ "fps", "", 1 },
	{ "Hz", "Hz", 1 },
	{ "MHz", "Hz", 1e6 },
	{ "GHz", "Hz", 1e9 },
	{ "°C", "°C", 1 },
	{ "W", "W", 1 },
};

static const struct unit *find_unit(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(name, units[i].name))
			return &units[i];
	return NULL;
}

static size_t prefix_length(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix);
}

static size_t space_length(const char *text)
{
	return (*text == ' ') + prefix_length(text, "\xc2\xa0") +
	       prefix_length(text, "\xe2\x80\xaf");
}

static void copy_digits(const char **from, char **to)
{
	while (**from >= '0' && **from <= '9')
		*(*to)++ = *(*from)++;
}

static void copy_whole_part(const char **from, char **to, char decimal)
{
	size_t leading = strspn(*from, DIGITS);
	bool may_be_grouped = leading >= 1 && leading <= 3 && **from != '0';

	copy_digits(from, to);
	while (may_be_grouped) {
		bool marked = **from == (decimal == '.' ? ',' : '.') || **from == '\'';
		size_t mark = marked ? 1 : space_length(*from);

		if (!mark || strspn(*from + mark, DIGITS) != 3)
			return;
		*from += mark;
		copy_digits(from, to);
	}
}

/* Rewrite the number at `cell` as C spells it. Returns what follows it. */
static const char *respell(const char *cell, char decimal, char *to)
{
	size_t minus = (*cell == '-') + prefix_length(cell, MINUS_SIGN);

	if (minus)
		*to++ = '-';
	cell += minus ? minus : *cell == '+';
	copy_whole_part(&cell, &to, decimal);
	if (*cell == decimal) {
		*to++ = '.';
		cell++;
		copy_digits(&cell, &to);
	}
	if (*cell == 'e' || *cell == 'E') {
		*to++ = *cell++;
		if (*cell == '-' || *cell == '+')
			*to++ = *cell++;
		copy_digits(&cell, &to);
	}
	*to = '\0';
	return cell;
}

bool cell_quantity(const char *cell, char decimal, struct quantity *quantity)
{
	char plain[NUMBER_MAX], *end;
	const char *rest;

	quantity->unit = NULL;
	if (strnlen(cell, NUMBER_MAX) == NUMBER_MAX)
		return false;
	rest = cell + strspn(cell, decimal == '.' ? "-." DIGITS : "-" DIGITS);
	/* Most cells are spelled as C spells them. */
	if (*rest) {
		rest = respell(cell, decimal, plain);
		cell = plain;
	}
	quantity->value = strtod(cell, &end);
	if (end == cell || *end || !isfinite(quantity->value))
		return false;
	if (*rest)
		quantity->unit = find_unit(rest + space_length(rest));
	return !*rest || quantity->unit;
}

bool cell_is_one_of(const char *cell, const char *words)
{
	size_t length = strlen(cell);

	while (*words) {
		size_t each = strcspn(words, " ");

		if (each == length && !strncasecmp(cell, words, length))
			return true;
		words += each + (words[each] == ' ');
	}
	return false;
}

bool cell_is_blank(const char *cell)
{
	return !*cell || cell_is_one_of(cell, "na n/a #n/a <na> nan null \\N");
}

bool cell_is_no_number(const char *cell)
{
	return cell_is_blank(cell) ||
	       cell_is_one_of(cell, "- -- – — ? none nil nat undefined -nan inf +inf -inf infinity "
				    "+infinity -infinity ∞ -∞ #div/0! #value! #num! #ref! #name? "
				    "#null!");
}

bool cell_is_value(const char *cell)
{
	const struct timestamp_opts any = { 0 };
	struct quantity quantity;
	double seconds;
	int err;

	if (cell_quantity(cell, '.', &quantity) || cell_quantity(cell, ',', &quantity))
		return true;
	if (!strpbrk(cell, DIGITS))
		return false;
	err = timestamp_parse(cell, &any, &seconds);
	return !err || err == -EDOM || !timestamp_parse_clock(cell, &seconds);
}

bool cell_is_unit(const char *cell)
{
	return *cell == '(' || *cell == '[' || find_unit(cell) ||
	       cell_is_one_of(cell, "- unit units count seconds percent ratio 1/s /s utc");
}
