#include "model/table/read/cell.h"

#include <arpa/inet.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/text.h"
#include "util/timestamp.h"

#define DIGITS "0123456789"
#define NUMBER_MAX 400
#define WORD_MAX 32
#define MINUS_SIGN "\xe2\x88\x92"

static size_t prefix_length(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix);
}

static size_t space_length(const char *text)
{
	return (*text == ' ') + prefix_length(text, NO_BREAK_SPACE) +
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
		quantity->unit = unit_find(rest + space_length(rest));
	return !*rest || quantity->unit;
}

bool cell_is_number(const char *cell)
{
	struct quantity unused;

	return cell_quantity(cell, '.', &unused) || cell_quantity(cell, ',', &unused);
}

bool cell_is_address(const char *cell)
{
	struct in_addr unused;

	return inet_pton(AF_INET, cell, &unused) == 1;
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

bool cell_is_named(const char *cell, const char *words)
{
	char word[WORD_MAX];

	text_copy(word, sizeof(word), cell);
	for (char *space = word; (space = strchr(space, ' '));)
		*space = '_';
	return cell_is_one_of(word, words);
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
	double seconds;
	int err;

	if (cell_is_number(cell))
		return true;
	if (!strpbrk(cell, DIGITS))
		return false;
	err = timestamp_parse(cell, &any, &seconds);
	return !err || err == -EDOM || err == -ENODATA || !timestamp_parse_clock(cell, &seconds);
}

bool is_naming_column(const char *name)
{
	return cell_is_one_of(name, "label labels class run group id name host hostname node note "
				    "notes comment");
}

bool cell_is_unit(const char *cell)
{
	return *cell == '(' || *cell == '[' || unit_find(cell) ||
	       cell_is_one_of(cell, "- unit units count percent ratio 1/s /s utc");
}
